rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions are trusted as far as its runners are.
        actions/*: ref-pin
        skillgate/*: ref-pin
  secrets-outside-env:
    # An environment belongs to the caller's repository, and its approval step would hold up every pull request.
    ignore: [skillgate.yml]
