version: 1
presets:
  patient: { retry: { atempts: 8 } }
