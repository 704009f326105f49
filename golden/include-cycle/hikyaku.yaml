include: [parts/a.yaml, parts/absent.yaml, "parts/*.yaml", "{{env.STAGE}}.yaml"]
