include: [b.yaml]
