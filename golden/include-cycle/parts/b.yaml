include: [a.yaml]
