indexes:
- kind: Book
  properties:
  - name: tags
  - name: price
    direction: desc
