//! The flags of `kubectl apply`, `create` and `replace`, and of `helm install`, `upgrade` and `rollback`. A test holds
//! these lists against the programs' own help.

/// The names in each list are separated by spaces.
pub struct Flags {
    /// The next argument is the value of these, unless `=` gives it.
    pub with_value: &'static str,
    /// These have a value only if `=` gives it.
    pub switches: &'static str,
    pub short: &'static [(char, &'static str)],
    /// With these, the command releases something else than its arguments name.
    pub unsettling: &'static str,
    /// With these, the command goes to another server than its context does.
    pub of_server: &'static str,
    pub verbs: [&'static str; 3],
}

pub const KUBECTL: Flags = Flags {
    with_value: "applyset as as-group as-uid as-user-extra cache-dir certificate-authority client-certificate \
                 client-key cluster context field-manager filename grace-period kubeconfig kuberc kustomize \
                 log-flush-frequency loglevel namespace output password profile profile-output prune-allowlist \
                 prune-whitelist raw request-timeout selector server subresource template timeout tls-server-name \
                 token user username v vmodule",
    switches: "all allow-missing-template-keys cascade disable-compression dry-run edit force force-conflicts help \
               insecure-skip-tls-verify match-server-version openapi-patch overwrite prune record recursive \
               save-config server-side show-managed-fields validate wait warnings-as-errors windows-line-endings",
    short: &[
        ('R', "recursive"),
        ('f', "filename"),
        ('h', "help"),
        ('k', "kustomize"),
        ('l', "selector"),
        ('n', "namespace"),
        ('o', "output"),
        ('s', "server"),
        ('v', "v"),
    ],
    unsettling: "edit raw",
    of_server: "cluster server",
    verbs: ["apply", "create", "replace"],
};

pub const HELM: Flags = Flags {
    with_value: "burst-limit ca-file cert-file color colour content-cache description history-max key-file keyring \
                 kube-apiserver kube-as-group kube-as-user kube-ca-file kube-context kube-tls-server-name kube-token \
                 kubeconfig labels name-template namespace output password post-renderer post-renderer-args qps \
                 registry-config repo repository-cache repository-config server-side set set-file set-json \
                 set-literal set-string timeout username values version",
    switches: "atomic cleanup-on-fail create-namespace debug dependency-update devel disable-openapi-validation \
               dry-run enable-dns force force-conflicts force-replace generate-name help hide-notes hide-secret \
               insecure-skip-tls-verify install kube-insecure-skip-tls-verify no-hooks pass-credentials plain-http \
               recreate-pods render-subchart-notes replace reset-then-reuse-values reset-values reuse-values \
               rollback-on-failure skip-crds skip-schema-validation take-ownership verify wait wait-for-jobs",
    short: &[
        ('f', "values"),
        ('g', "generate-name"),
        ('h', "help"),
        ('i', "install"),
        ('l', "labels"),
        ('n', "namespace"),
        ('o', "output"),
    ],
    unsettling: "generate-name name-template",
    of_server: "kube-apiserver",
    verbs: ["install", "upgrade", "rollback"],
};

pub fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}
