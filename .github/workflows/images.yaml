# Builds every entry of images.json, with the Dockerfile and context stated there.
name: images

on:
  workflow_call:
    inputs:
      push-as:
        description: The tag to push. Without one, the images are only built.
        type: string
        default: ""

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      images: ${{ steps.read.outputs.images }}
      registry: ${{ steps.read.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
      - id: read
        run: |
          echo "images=$(jq -c . images.json)" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  build:
    needs: list
    runs-on: ubuntu-latest
    strategy:
      matrix:
        image: ${{ fromJSON(needs.list.outputs.images) }}
    steps:
      - uses: actions/checkout@v5
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - if: inputs.push-as != ''
        uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          file: ${{ matrix.image.dockerfile }}
          context: ${{ matrix.image.context }}
          platforms: ${{ matrix.image.platforms }}
          push: ${{ inputs.push-as != '' }}
          tags: ${{ needs.list.outputs.registry }}/${{ matrix.image.name }}:${{ inputs.push-as || 'unpublished' }}
