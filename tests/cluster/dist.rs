//! The files that `make dist` writes, used as by someone who has downloaded them and has no checkout.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, succeed};
use crate::support::controller::RELEASE;
use crate::support::helm::HELM_4;
use crate::support::objects::DEPLOYMENT;
use crate::support::releases::{deployment, stream};
use crate::support::sandbox::Sandbox;
use crate::support::test_env::TestEnv;
use crate::support::{in_repository, items};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CHART: &str = concat!("rolloutwatch-", env!("CARGO_PKG_VERSION"), ".tgz");

/// The name that Kubernetes has for this machine's architecture.
fn architecture() -> &'static str {
    match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => panic!("make dist builds nothing for {other}"),
    }
}

fn archive() -> String {
    format!("rolloutwatch-linux-{}.tar.gz", architecture())
}

/// A temporary directory with a copy of the files in `dist`, and the archive's contents in `unpacked`.
struct Download(Sandbox);

impl Download {
    fn new() -> Self {
        let dist = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("dist");
        assert!(dist.is_dir(), "{} is missing: run make test-dist", dist.display());
        let download = Self(Sandbox::new());
        succeed(download.command("cp").arg("-R").arg(dist).arg("dist"));
        fs::create_dir(download.path("unpacked")).unwrap();
        let archive = format!("dist/{}", archive());
        succeed(download.command("tar").args(["-xzf", &archive, "-C", "unpacked"]));
        download
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn binary(&self) -> PathBuf {
        self.path("unpacked/rolloutwatch")
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.0.command(program.as_ref());
        command.current_dir(self.path(""));
        command
    }

    fn bash(&self, script: &str) -> Command {
        let mut bash = self.command("bash");
        bash.args(["-e", "-c", script]);
        bash
    }

    fn krew_manifest(&self) -> Value {
        serde_saphyr::from_str(&self.read("dist/rolloutwatch.yaml")).unwrap()
    }

    /// Packages the same binary again, in place of this copy of the files.
    fn make_dist(&self, variables: &[&str]) -> Command {
        let mut make = Command::new("make");
        make.current_dir(in_repository(""))
            .env_remove("MAKEFLAGS")
            .env("CARGO_TARGET_DIR", self.path(""))
            .env("STATIC_BINARY", self.binary())
            .arg("dist")
            .args(variables);
        make
    }

    #[track_caller]
    fn assert_complete_and_checksummed(&self) {
        let expected = [&archive(), CHART, "install.yaml", "rolloutwatch.yaml"].map(String::from);
        let mut expected = BTreeSet::from(expected);
        let checked = succeed(&mut self.bash("cd dist; sha256sum --check --strict checksums.txt"));
        let checked: BTreeSet<_> = checked.lines().map(|line| line.replace(": OK", "")).collect();
        assert_eq!(checked, expected);

        expected.insert("checksums.txt".into());
        let files = fs::read_dir(self.path("dist")).unwrap();
        let files: BTreeSet<_> = files
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect();
        assert_eq!(files, expected);
    }
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn the_checksums_cover_every_file_and_the_archive_has_the_licence() {
    let download = Download::new();
    download.assert_complete_and_checksummed();
    let licence = fs::read_to_string(in_repository("LICENSE")).unwrap();
    assert_eq!(download.read("unpacked/LICENSE"), licence);
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn another_build_takes_the_variables_and_leaves_no_stale_file() {
    let download = Download::new();
    fs::write(download.path("dist/rolloutwatch-0.0.1.tgz"), "stale").unwrap();
    succeed(&mut download.make_dist(&[
        "IMAGE_REPOSITORY=registry.example.com:5000/team/watch",
        "DOWNLOAD_URL=https://files.example.com/tools/",
    ]));
    download.assert_complete_and_checksummed();

    let uri = format!("https://files.example.com/tools/{}", archive());
    assert_eq!(download.krew_manifest()["spec"]["platforms"][0]["uri"], uri);
    let chart = succeed(download.command(&*HELM_4).arg("template").arg(format!("dist/{CHART}")));
    for manifests in [chart, download.read("dist/install.yaml")] {
        let objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
        let controller = objects.iter().find(|object| object["kind"] == "Deployment").unwrap();
        assert_eq!(
            controller["spec"]["template"]["spec"]["containers"][0]["image"],
            format!("registry.example.com:5000/team/watch:{VERSION}")
        );
    }

    for (name, value) in [("IMAGE_REPOSITORY", "watch:1"), ("DOWNLOAD_URL", "files.example.com")] {
        let refusal = download.make_dist(&[&format!("{name}={value}")]).output().unwrap();
        let names_it = String::from_utf8_lossy(&refusal.stderr).contains(name);
        assert!(!refusal.status.success() && names_it, "{refusal:?}");
    }
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn the_binary_works_with_no_library_and_no_checkout_in_reach() {
    let download = Download::new();
    let confined = |root: &str| {
        let mut unshare = download.command("unshare");
        unshare.args(["--map-root-user", "--root", root]);
        unshare
    };
    assert!(
        confined("/").arg("true").status().is_ok_and(|status| status.success()),
        "this test needs unshare from util-linux, and user namespaces: allow them, or run it as root"
    );

    let printed = succeed(confined("unpacked").args(["/rolloutwatch", "crd"]));
    let crd = fs::read_to_string(in_repository("crds/rolloutwatch.yaml")).unwrap();
    assert_eq!(printed, crd);

    let certificate = json!({
        "apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": {"name": "web", "generation": 1},
        "status": {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]},
    });
    fs::write(download.path("unpacked/object.json"), certificate.to_string()).unwrap();
    let printed = succeed(confined("unpacked").args(["/rolloutwatch", "check", "-f", "/object.json", "-o", "json"]));
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["verdict"], "stable");
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn installed_as_the_krew_manifest_says_it_is_a_kubectl_plugin() {
    let download = Download::new();
    let manifest = download.krew_manifest();
    assert_eq!(manifest["apiVersion"], "krew.googlecontainertools.github.com/v1alpha2");
    assert_eq!(manifest["kind"], "Plugin");
    assert_eq!(manifest["spec"]["version"], format!("v{VERSION}"));
    assert_eq!(
        manifest["spec"]["shortDescription"].as_str().unwrap().lines().count(),
        1
    );
    let [platform] = items(&manifest["spec"]["platforms"]) else {
        panic!("expected one platform in {manifest:#}")
    };
    let host = json!({"os": "linux", "arch": architecture()});
    assert_eq!(platform["selector"], json!({"matchLabels": host}));
    let field = |name: &str| platform[name].as_str().unwrap();

    let archive = format!("dist/{}", field("uri").rsplit('/').next().unwrap());
    let sum = succeed(download.command("sha256sum").arg(&archive));
    assert_eq!(sum.split(' ').next().unwrap(), field("sha256"));
    let listing = succeed(download.command("tar").args(["-tvzf", &archive]));
    assert!(
        listing.lines().all(|entry| entry.starts_with(['-', 'd'])),
        "krew unpacks only files and directories:\n{listing}"
    );

    // With no `files` in the manifest, krew keeps the whole archive, and links `bin` under the plugin's name.
    assert!(platform["files"].is_null());
    let link = format!("bin/kubectl-{}", manifest["metadata"]["name"].as_str().unwrap());
    fs::create_dir(download.path("bin")).unwrap();
    symlink(download.path("unpacked").join(field("bin")), download.path(&link)).unwrap();

    let tools = succeed(Command::new(in_repository("tests/tools.sh")).arg("kubectl"));
    let plugin = |flag: &str| {
        let mut kubectl = download.command(Path::new(tools.trim()).join("kubectl"));
        succeed(kubectl.env("PATH", download.path("bin")).args(["rolloutwatch", flag]))
    };
    assert_eq!(plugin("--version").split_whitespace().last(), Some(VERSION));
    let help = plugin("--help");
    assert!(help.contains("Usage: kubectl rolloutwatch"), "{help}");
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn bash_completes_a_command() {
    let download = Download::new();
    let script = r#"
        source unpacked/completions/rolloutwatch.bash
        function=$(complete -p rolloutwatch | sed -E 's/.* -F ([^ ]+) .*/\1/')
        COMP_WORDS=(rolloutwatch rele) COMP_CWORD=1
        "$function" rolloutwatch rele rolloutwatch
        echo "${COMPREPLY[@]}"
    "#;
    assert_eq!(succeed(&mut download.bash(script)), "release\n");
    let zsh = download.read("unpacked/completions/_rolloutwatch");
    assert!(zsh.starts_with("#compdef rolloutwatch"));
    let fish = download.read("unpacked/completions/rolloutwatch.fish");
    assert!(fish.contains("complete -c rolloutwatch"));
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn the_example_pipeline_installs_the_archive_unless_its_checksum_is_wrong() {
    let workflow = fs::read_to_string(in_repository("examples/github-deploy.yaml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
    let steps = items(&workflow["jobs"]["deploy"]["steps"]);
    let step = steps.iter().find(|step| step["name"] == "Install RolloutWatch");
    let script = step.unwrap()["run"].as_str().unwrap().replace("amd64", architecture());
    let install = |download: &Download| {
        let mut bash = download.bash(&script);
        bash.env("URL", format!("file://{}", download.path("dist").display()))
            .env("RUNNER_TEMP", download.path(""))
            .env("GITHUB_PATH", download.path("path"));
        bash
    };

    let intact = Download::new();
    succeed(&mut install(&intact));
    let installed = Path::new(intact.read("path").trim()).join("rolloutwatch");
    assert!(succeed(intact.command(installed).arg("--version")).contains(VERSION));

    // This archive still unpacks, so only its checksum can stop it.
    let altered = Download::new();
    let archive = format!("dist/{}", archive());
    succeed(
        altered
            .command("tar")
            .args(["-czf", &archive, "-C", "unpacked", "rolloutwatch"]),
    );
    let refusal = install(&altered).output().unwrap();
    assert!(
        !refusal.status.success() && !altered.path("path").exists(),
        "{refusal:?}"
    );
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn the_binary_passes_a_good_release_and_fails_a_bad_one() {
    let download = Download::new();
    let env = TestEnv::bare();
    fs::create_dir_all(download.path("shop/templates")).unwrap();
    let chart = json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0"});
    fs::write(download.path("shop/Chart.yaml"), chart.to_string()).unwrap();

    for (image, code, reason, result) in [
        ("web:1", 0, "RolledOut", "Ok"),
        ("web:2.unpullable", 1, "PodFailed", "Failed"),
    ] {
        fs::write(download.path("shop/templates/web.yaml"), stream(&[deployment(image)])).unwrap();
        let output = download
            .command(download.binary())
            .env("KUBECONFIG", &env.cluster.kubeconfig)
            .args([
                "release",
                "-o",
                "json",
                "--timeout=2m",
                "--failure-grace-period=1s",
                "--",
            ])
            .arg(&*HELM_4)
            .args(["upgrade", "--install", "shop", "./shop", "-n", &env.namespace])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        let printed = String::from_utf8(output.stdout).unwrap();
        let verdict: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
        assert_eq!(
            [&verdict["event"], &verdict["reason"]],
            ["verdict", reason],
            "{verdict:#}"
        );
        let member = &verdict["members"][0];
        assert_eq!([&member["name"], &member["result"]], ["web", result], "{verdict:#}");
    }
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn the_chart_installs_on_a_new_cluster() {
    let download = Download::new();
    let cluster = Cluster::start();
    let chart = download.path("dist").join(CHART);
    let mut helm = cluster.tool("helm");
    succeed(
        helm.args(["install", RELEASE, "-n", RELEASE, "--create-namespace"])
            .arg(chart),
    );
    assert_serves_a_watch(cluster, &download);
}

#[test]
#[ignore = "needs the files of a release: make test-dist"]
fn the_install_manifest_applies_to_a_new_cluster_in_one_pass() {
    let download = Download::new();
    let cluster = Cluster::start();
    let manifest = download.path("dist/install.yaml");
    succeed(
        cluster
            .tool("kubectl")
            .args(["apply", "--server-side", "-f"])
            .arg(manifest),
    );
    assert_serves_a_watch(cluster, &download);
}

/// The simulated kubelet runs nothing in a pod, so the archive's binary stands in for it, with the installed rights.
fn assert_serves_a_watch(cluster: Cluster, download: &Download) {
    cluster
        .object(DEPLOYMENT, RELEASE, RELEASE)
        .until("have all its pods", |controller| {
            let wanted = &controller["spec"]["replicas"];
            wanted.is_number() && controller["status"]["readyReplicas"] == *wanted
        });
    for plural in ["rolloutwatches", "rolloutrules", "releasewatches", "rolloutmonitors"] {
        cluster.wait_for_crd(&format!("{plural}.rolloutwatch.io"));
    }
    let account = format!("system:serviceaccount:{RELEASE}:{RELEASE}");
    cluster.until_allowed(&account, "watch deployments --all-namespaces");
    let mut binary = download.command(download.binary());
    binary.env("KUBECONFIG", cluster.kubeconfig_for_service_account(RELEASE, RELEASE));
    let _controller = cluster.start_controller_by(&mut binary, &[]);

    let env = TestEnv::within(Arc::new(cluster));
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));
    web.set_image("app:2");
    watch.ends("RolledOut");
}

#[test]
fn a_tag_must_name_the_version_of_the_crate_and_of_the_chart() {
    let copy = Sandbox::new();
    let chart = "charts/rolloutwatch/Chart.yaml";
    let mut cp = copy.command(Path::new("cp"));
    cp.current_dir(in_repository("")).arg("--parents");
    succeed(
        cp.args(["packaging/check-version.sh", "Cargo.toml", chart])
            .arg(copy.path("")),
    );
    let accepts = |tag: &str| {
        let mut check = copy.command(&copy.path("packaging/check-version.sh"));
        check.arg(tag).output().unwrap().status.success()
    };
    let tag = format!("v{VERSION}");
    assert!(accepts(&tag));
    assert!(!accepts(VERSION));
    assert!(!accepts(&format!("{tag}-rc.1")));

    for (file, before_version) in [
        ("Cargo.toml", "\nversion = \""),
        (chart, "\nversion: "),
        (chart, "\nappVersion: "),
    ] {
        let original = fs::read_to_string(copy.path(file)).unwrap();
        let changed = original.replacen(before_version, &format!("{before_version}9"), 1);
        fs::write(copy.path(file), changed).unwrap();
        assert!(!accepts(&tag), "it overlooks {before_version:?} in {file}");
        fs::write(copy.path(file), original).unwrap();
    }
}
