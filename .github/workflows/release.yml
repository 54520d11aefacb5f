# Attaches the release files to a tag, and pushes the image. This workflow has not run yet.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      GH_TOKEN: ${{ github.token }}
      # The host of GitHub's container registry, which accepts that token.
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - name: Check that the repository variable REGISTRY is set
        run: test -n "$REGISTRY"
      - run: npm ci
      - run: npm run release
      - name: Attach the files
        run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes
      - name: Push the image
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          echo "$GH_TOKEN" | docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin
          docker build --tag "$image" .
          docker push "$image"
