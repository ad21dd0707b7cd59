name: A stand-in for actions/download-artifact
description: Copies the artifacts that the name or the pattern matches into one folder
inputs:
  name: { description: Of an artifact that must exist, default: "" }
  pattern: { description: A glob of names, default: "" }
  path: { description: Where to }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        shopt -s nullglob
        mkdir -p '${{ inputs.path }}'
        for one in "$ARTIFACTS"/${{ inputs.name || inputs.pattern }}; do cp -R "$one/." '${{ inputs.path }}'; done
