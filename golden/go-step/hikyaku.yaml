version: 1
name: quotes
build: { require: [golang.org/x/sys@v0.999.0] }
sources: [{ name: in, type: stdin }]
destinations: [{ name: out, type: stdout }]
routes:
  - name: all
    from: [in]
    transforms:
      - go: github.com/hikyakuc/hikyakuc/golden/go-step/pricing@v1.0.0.Apply
    to: [out]
