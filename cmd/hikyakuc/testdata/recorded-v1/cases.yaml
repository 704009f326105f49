# Invented tickets, model-labelled. llmfake misses the last, which shares no word with billing.
cases:
  - { name: late parcel, data: { text: My parcel is late }, expect: [shipping] }
  - { name: tracking, data: { text: The tracking page shows no delivery date }, expect: [shipping] }
  - { name: refund, data: { text: I want a refund of this charge }, expect: [billing] }
  - { name: invoice, data: { text: Please send the invoice for March }, expect: [billing] }
  - { name: crash, data: { text: The app crashes at login }, expect: [support] }
  - { name: greeting, data: { text: Good morning }, expect: [front-desk] }
  - { name: twice, data: { text: You took my money twice }, expect: [billing] }
