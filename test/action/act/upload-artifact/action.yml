name: A stand-in for actions/upload-artifact
description: Copies to the folder ARTIFACTS/NAME. It loses an artifact whose name ends in LOSE_ARTIFACT
inputs:
  name: { description: Unique in the run }
  path: { description: A file or a folder }
  overwrite: { description: Replace one of the same name, default: "false" }
outputs:
  artifact-url: { description: Where it would be, value: "https://github.invalid/artifacts/${{ inputs.name }}" }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        name='${{ inputs.name }}' path='${{ inputs.path }}'
        if [[ -n $LOSE_ARTIFACT && $name == *"$LOSE_ARTIFACT" ]]; then exit 0; fi
        if ${{ inputs.overwrite }}; then rm -rf "${ARTIFACTS:?}/$name"; fi
        mkdir "$ARTIFACTS/$name"
        if [ -d "$path" ]; then path+=/.; fi
        cp -R "$path" "$ARTIFACTS/$name"
