# A GitHub Actions workflow that deploys a Helm chart, and fails unless the whole release rolls out.
# Copy it to .github/workflows, and change the chart, the namespace and the image to yours. It needs:
#
#   the variable ROLLOUTWATCH_URL   where you serve the files of `make dist`, with no slash at the end
#   the secret KUBECONFIG           the contents of a kubeconfig for the cluster
name: deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

# A second deployment at the same time would change the objects that the first one follows.
concurrency: deploy

jobs:
  deploy:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6

      - name: Install RolloutWatch
        env:
          URL: ${{ vars.ROLLOUTWATCH_URL }}
        run: |
          mkdir "$RUNNER_TEMP/rolloutwatch"
          cd "$RUNNER_TEMP/rolloutwatch"
          curl -fsSL -O "$URL/rolloutwatch-linux-amd64.tar.gz"
          curl -fsSL -O "$URL/checksums.txt"
          sha256sum --check --ignore-missing checksums.txt
          tar -xzf rolloutwatch-linux-amd64.tar.gz rolloutwatch
          echo "$PWD" >>"$GITHUB_PATH"

      - name: Deploy
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
        run: |
          (umask 077 && printf '%s' "$CREDENTIALS" >"$KUBECONFIG")
          rolloutwatch release --summary "$GITHUB_STEP_SUMMARY" --junit rollout.xml -- \
            helm upgrade --install shop ./chart --namespace shop --set-string "image.tag=$GITHUB_SHA"

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: rollout
          path: rollout.xml
