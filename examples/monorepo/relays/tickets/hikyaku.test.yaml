tests:
  - name: an open ticket reaches the desk
    source: forms
    body: { id: 12, status: open }
    expect: { golden: testdata/open.golden }
