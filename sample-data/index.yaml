indexes:

# These two share a suffix, so a merge join serves both filters together.
- kind: Book
  properties:
  - name: category
  - name: price
    direction: desc

- kind: Book
  properties:
  - name: status
  - name: price
    direction: desc

# A row for each tag.
- kind: Book
  properties:
  - name: tags
  - name: price

- kind: Quake
  properties:
  - name: net
  - name: time
    direction: desc

- kind: Person
  ancestor: yes
  properties:
  - name: birth_year
