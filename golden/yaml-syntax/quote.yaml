name: "open
version: 1
