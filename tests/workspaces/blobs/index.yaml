indexes:
- kind: Pet
  properties:
  - name: owner
  - name: tag
    direction: desc
