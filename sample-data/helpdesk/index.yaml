indexes:

# The queues.
- kind: Ticket
  properties:
  - name: team
  - name: created
    direction: desc

- kind: Ticket
  properties:
  - name: assignee
  - name: created
    direction: desc

- kind: Ticket
  properties:
  - name: team
  - name: assignee
  - name: created
    direction: desc

# Browsing.
- kind: Ticket
  properties:
  - name: tags
  - name: created
    direction: desc

- kind: Ticket
  properties:
  - name: customer
  - name: tags
  - name: created

# Replies.
- kind: Reply
  ancestor: yes
  properties:
  - name: written

- kind: Reply
  properties:
  - name: author
  - name: written
    direction: desc
