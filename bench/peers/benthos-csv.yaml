http: {enabled: false}
logger: {level: "OFF"}
metrics: {none: {}}
input:
  batched:
    child: {stdin: {auto_replay_nacks: false, scanner: {csv: {}}}}
    policy: {count: 32, period: 50ms}
pipeline:
  processors:
    - archive: {format: lines}
output: {stdout: {}}
