version: 1
name: driver-entra
sources:
  - { name: in, type: servicebus, azure: { namespace: shop.servicebus.windows.net }, queue: in }
destinations:
  - name: out
    type: servicebus
    azure: { namespace: "{{env.NAMESPACE}}", tenant_id: "{{env.TENANT}}", client_id: "{{env.CLIENT}}", client_secret: "{{env.SECRET}}" }
    topic: out
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
