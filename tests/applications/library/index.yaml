indexes:

- kind: Book
  properties:
  - name: s
  - name: published
    direction: desc

- kind: Book
  properties:
  - name: tags
  - name: published
    direction: desc

- kind: Loan
  properties:
  - name: reader
  - name: due

- kind: Review
  properties:
  - name: stars
  - name: written
