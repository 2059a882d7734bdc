# These run the dslens that is installed, so that a hook never has to compile it.

- id: dslens-check
  name: dslens check
  description: Fails if a Datastore query would be refused, or lacks its index.
  entry: dslens check .
  language: system
  # A query and its index are in different files, so the whole repository is read.
  pass_filenames: false
  files: \.(py|go|java|[cm]?[jt]sx?|gql|ya?ml|xml|tf|json|toml)$

- id: dslens-lint
  name: dslens lint
  description: Fails if the index file has an error, and names the indexes that nothing uses.
  entry: dslens lint .
  language: system
  pass_filenames: false
  files: \.(py|go|java|[cm]?[jt]sx?|gql|ya?ml|xml|tf|json|toml)$
