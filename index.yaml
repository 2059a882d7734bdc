indexes:

- kind: Odd
  properties:
  - name: inner.x
  - name: tags
  - name: "n"
