# A tag such as v0.2.0 makes a draft release with the archives and wheels, and pushes the image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the crate's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  build:
    needs: test
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --out wheels
      - name: Install the wheel and try it
        run: |
          python -m pip install --no-index --find-links wheels dslens
          python .ci/try_installed.py dslens
      - name: Archive the wheel's binary
        run: |
          name="dslens-$GITHUB_REF_NAME-$TARGET"
          mkdir "$name" dist
          python -m zipfile --extract wheels/*.whl unpacked
          cp unpacked/*.data/scripts/dslens* README.md LICENSE "$name"
          chmod +x "$name"/dslens*
          if [[ $RUNNER_OS == Windows ]]; then
              python -m zipfile --create "dist/$name.zip" "$name"
          else
              tar -czf "dist/$name.tar.gz" "$name"
          fi
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  image:
    needs: test
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, architecture: amd64 }
          - { os: ubuntu-24.04-arm, architecture: arm64 }
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
      packages: write
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v5
      - run: docker build --tag dslens .
      - name: Start it as Testcontainers does
        run: |
          start="gcloud beta emulators datastore start --project test --host-port 0.0.0.0:8081"
          docker run --detach --publish 127.0.0.1:8081:8081 dslens /bin/sh -c "$start"
          curl --fail --retry 10 --retry-all-errors http://127.0.0.1:8081/
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Push it
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCHITECTURE"
          docker tag dslens "$image"
          docker push "$image"

  release:
    needs: [build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Give both images one name
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd dist && sha256sum dslens* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." dist/*
