//! Runs the commands of the README, the tutorial and the guides, and follows every link of the manual.

mod page;

use std::path::{Path, PathBuf};

use page::{Page, Step, follow, try_steps};
use regex::Regex;
use serde_json::json;

use crate::support::{
    cluster::succeed,
    in_repository,
    objects::{DEPLOYMENT, Kind, definition},
    test_env::TestEnv,
};

const INSTALL_SHOP: &str = "rolloutwatch release -- helm install shop examples/shop";

/// Returns a kubeconfig of the administrator whose namespace is the test's own.
fn kubeconfig(env: &TestEnv) -> PathBuf {
    let path = env
        .cluster
        .sandbox
        .path(&format!("manual-{}.kubeconfig", env.namespace));
    std::fs::copy(&env.cluster.kubeconfig, &path).unwrap();
    let set_namespace = ["config", "set-context", "--current", "--namespace", &env.namespace];
    succeed(env.cluster.tool("kubectl").env("KUBECONFIG", &path).args(set_namespace));
    path
}

/// `.ci/run` runs the targets of make that the pages name, so here they need only exist.
fn without_make(steps: Vec<Step>) -> Vec<Step> {
    let dry_run = |step: Step| match step.command.contains("\nmake ") {
        true => Step::of(&step.command.replace("\nmake ", "\nmake --dry-run ")),
        false => step,
    };
    steps.into_iter().map(dry_run).collect()
}

fn with_shop(steps: Vec<Step>) -> Vec<Step> {
    [Step::of(INSTALL_SHOP)].into_iter().chain(steps).collect()
}

#[test]
fn the_readme_does_what_it_shows() {
    let env = TestEnv::shared();
    let steps = without_make(Page::read("README.md").steps());
    follow(&env.cluster, &kubeconfig(&env), &with_shop(steps));
}

#[test]
fn the_tutorial_does_what_it_shows() {
    let env = TestEnv::shared();
    let mut page = Page::read("docs/tutorial.md");
    page.text = page.text.replace(" default ", &format!(" {} ", env.namespace));
    follow(&env.cluster, &kubeconfig(&env), &without_make(page.steps()));
}

#[test]
fn the_readmes_watch_fails_a_broken_image_after_it_has_passed_a_good_one() {
    let env = TestEnv::shared();
    let steps = Page::read("README.md").steps();
    let recipe = &steps
        .iter()
        .find(|step| step.command.contains("kubectl wait"))
        .unwrap()
        .command;
    let broken = recipe.replace("app=web:3", "app=Web:4");
    assert_ne!(&broken, recipe);
    let steps = with_shop(vec![Step::of(recipe), Step::of(&broken)]);
    let results = try_steps(&env.cluster, &kubeconfig(&env), &steps);
    let codes: Vec<i32> = results.iter().map(|(code, _)| *code).collect();
    assert_eq!(codes, [0, 0, 1], "{results:#?}");
    assert_eq!(results[2].1.matches("condition met").count(), 2, "{results:#?}");
}

#[test]
fn the_charts_notes_fail_a_broken_rollout_after_they_have_passed_a_good_one() {
    let env = TestEnv::shared();
    env.stateful_set(1, json!({}));
    let notes = succeed(
        env.cluster
            .tool("helm")
            .args(["get", "notes", "rolloutwatch", "-n", "rolloutwatch"]),
    );
    let recipe = notes.split("\n\n").find(|part| part.contains("kubectl wait")).unwrap();
    let broken = recipe.replace("rollout restart statefulset/db", "set image statefulset/db app=Db:2");
    let steps = [recipe, &broken].map(|script| Step::of(&format!("(\nset -e\n{script}\n)")));
    let results = try_steps(&env.cluster, &kubeconfig(&env), &steps);
    assert_eq!([results[0].0, results[1].0], [0, 1], "{results:#?}");
    assert_eq!(results[1].1.matches("condition met").count(), 2, "{results:#?}");
}

#[test]
fn a_failed_release_is_rolled_back_and_still_fails_its_pipeline() {
    let env = TestEnv::shared();
    let page = Page::read("docs/guides/gate-a-release.md").section("Roll back on failure");
    let recipe = &page.steps()[0].command;
    let steps = ["api:2", "Api:3"].map(|image| Step::of(&format!("IMAGE={image}\n{recipe}")));
    let results = try_steps(&env.cluster, &kubeconfig(&env), &with_shop(steps.into()));
    assert_eq!([results[1].0, results[2].0], [0, 1], "{results:#?}");
    let api = env.object(DEPLOYMENT, "api").get();
    assert_eq!(api["spec"]["template"]["spec"]["containers"][0]["image"], "api:2");
}

#[test]
fn the_guide_to_tests_does_what_it_shows() {
    let env = TestEnv::shared();
    let mut page = Page::read("docs/guides/end-to-end-tests.md");
    let report = env.cluster.sandbox.path(&format!("{}.xml", env.namespace));
    page.text = page.text.replace("rollout.xml", report.to_str().unwrap());
    follow(&env.cluster, &kubeconfig(&env), &with_shop(page.steps()));
    assert!(report.exists());
}

#[test]
fn the_guide_to_rules_prints_what_it_shows() {
    let env = TestEnv::shared();
    let steps = Page::read("docs/guides/teach-a-kind.md").section("Test it").steps();
    follow(&env.cluster, &kubeconfig(&env), &steps);
}

/// The controllers of Flux and Argo CD are simulated.
#[test]
fn a_wait_for_a_commit_passes_only_on_that_commit() {
    let env = TestEnv::unshared();
    let flux = |commit: &str| {
        let ready = json!({"type": "Ready", "status": "True", "observedGeneration": 1});
        json!({"observedGeneration": 1, "conditions": [ready], "lastAttemptedRevision": format!("main@sha1:{commit}")})
    };
    let destination = json!({"destination": {"namespace": "shop"}});
    let argo = |commit: &str| {
        let sync = json!({"status": "Synced", "revision": commit, "comparedTo": destination});
        json!({"sync": sync, "health": {"status": "Healthy"}})
    };
    let tools = [
        (
            "Flux",
            "flux-system",
            Kind::namespaced("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations"),
            flux("1a2b3c"),
        ),
        (
            "Argo CD",
            "argocd",
            Kind::namespaced("argoproj.io/v1alpha1", "Application", "applications"),
            argo("1a2b3c"),
        ),
    ];
    for (section, namespace, kind, status) in tools {
        env.cluster.create_namespace(namespace);
        env.cluster.install_crd(definition(kind));
        let object = env.cluster.object(kind, namespace, "shop");
        object.create(json!({"spec": destination}));
        object.patch_status(status);
        let recipe = &Page::read("docs/guides/gitops.md").section(section).steps()[0].command;
        let step = |commit, timeout| Step::of(&format!("COMMIT={commit}\n{}", recipe.replace("15m", timeout)));
        let steps = [step("4d5e6f", "2s"), step("1a2b3c", "2m")];
        let results = try_steps(&env.cluster, &env.cluster.kubeconfig, &steps);
        assert_eq!([results[0].0, results[1].0], [3, 0], "{results:#?}");
    }
}

fn pages_in(directory: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let pages = entries.flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] });
    pages
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

/// GitHub makes an anchor of a heading's letters, digits and hyphens.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let heading = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        heading.replace(|c: char| !c.is_alphanumeric() && c != '-', "") == anchor
    })
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    let mut unlinked = pages_in(&in_repository("docs"));
    let pages = [
        unlinked.clone(),
        ["README.md", "CONTRIBUTING.md"].map(in_repository).into(),
    ]
    .concat();
    let link = Regex::new(r"\]\(([^)#:\s]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = Vec::new();
    for page in pages {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            if !target.exists() || found.get(2).is_some_and(|anchor| !has_anchor(&target, anchor.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
            unlinked.retain(|other| other.canonicalize().ok() != target.canonicalize().ok());
        }
    }
    assert!(broken.is_empty() && unlinked.is_empty(), "{broken:#?} {unlinked:#?}");
}

#[test]
fn the_manual_says_what_to_do_for_every_reason() {
    let (api, reasons) = (Page::read("src/api/status.rs").text, Page::read("docs/reasons.md").text);
    let (_, variants) = api.split_once("pub enum Reason {").unwrap();
    let (variants, _) = variants.split_once("#[serde(other)]").unwrap();
    let variant = Regex::new(r"(?m)^    (\w+),$").unwrap();
    assert!(variant.find_iter(variants).count() > 20);
    for found in variant.captures_iter(variants) {
        assert!(reasons.contains(&format!("\n| `{}` |", &found[1])), "{}", &found[1]);
    }
}
