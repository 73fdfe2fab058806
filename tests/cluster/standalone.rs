//! The tests that run a second time, through `rolloutwatch run` and `status` in a cluster with no CRD.
//! `Route::current` goes by this module's name.
//!
//! Both routes share one engine. The command line differs in its streams, which it narrows with label and field
//! selectors, in its credentials, in the flags that its advice names, and in its exit codes. So list a test here only
//! if it covers a further kind of target or one of those, and list every test that calls `Route::spells`.

use crate::support::cluster::succeed;
use crate::support::test_env::TestEnv;

/// Declares `standalone::PATH` for each test at `PATH`, so that a filter on a module's name finds both.
macro_rules! on_the_command_line {
    (in $group:ident; $($module:ident: [$($test:ident),* $(,)?],)*) => {
        mod $group {
            $(mod $module {
                $(#[test]
                fn $test() {
                    crate::$group::$module::$test();
                })*
            })*
        }
    };
}

on_the_command_line! {
    in scenarios;
    baselines: [immediate_arms_on_an_absent_target_and_follows_its_first_install],
    cluster_api: [a_fresh_generation_with_the_old_counts_waits_for_the_new_machines],
    conditions: [
        without_generations_an_edit_waits_for_evidence,
        without_a_status_subresource_a_write_of_status_is_no_start,
        with_no_evidence_if_unverified_decides,
    ],
    daemon_sets: [a_dead_node_is_named_and_an_expression_tolerates_it],
    deployments: [
        scaling_is_no_start_and_the_later_change_is,
        an_old_pod_holds_the_run_though_its_replica_set_is_gone,
    ],
    expressions: [
        a_syntax_error_ends_the_run_with_its_field_and_position,
        a_runaway_expression_is_refused_while_another_watch_carries_on,
    ],
    infrastructure: [
        the_old_endpoints_do_not_count_after_a_service_switches_its_selector,
        a_node_is_followed_through_a_reboot,
    ],
    jobs: [a_job_that_succeeds_on_its_retry_succeeds],
    machines: [lingering_machines_do_not_stand_in_for_their_replacements],
    openshift_updates: [a_pool_that_returns_to_the_configuration_it_was_leaving_is_rolled_back],
    operators: [a_new_version_is_a_start],
    owned_workloads: [an_unpullable_image_fails_though_the_operator_reports_success],
    pod_failures: [a_quota_refusal_shows_at_once_and_fails_a_stateful_set],
    pod_warnings: [a_missing_secret_volume_fails_unless_it_is_made_in_time, a_failing_liveness_probe_is_no_success],
    pods: [scaling_a_replica_set_is_a_start, a_pod_that_runs_once_is_judged_by_how_it_ends],
    requirements: [
        a_proxy_is_ready_with_its_backends_its_deployment_and_its_services,
        one_operator_rolls_and_then_all_must_settle,
    ],
    selectors: [a_member_that_leaves_must_be_replaced_unless_min_count_is_lower],
    starts: [a_replication_controller_is_judged_with_its_pods],
    stateful_sets: [a_partition_ends_one_run_and_lowering_it_is_another],
    timing: [when_nothing_changes_either_timeout_ends_never_started],
    undo: [undoing_a_deployment_midway_is_rolled_back_with_or_without_a_baseline],
    workload_selectors: [one_failing_member_fails_the_run_unless_it_is_excluded],
}

on_the_command_line! {
    in faults;
    connection: [the_missed_events_are_gone, pods_and_nodes_lag_behind_their_owners, the_token_is_revoked_and_rotated],
    streams: [the_timeout_ends_a_run_whose_list_is_never_answered],
}

#[test]
fn the_cluster_has_no_rollout_watch_crd() {
    let definitions = succeed(&mut TestEnv::shared().kubectl(&["get", "crd", "-o", "name"]));
    assert!(
        definitions.contains("widgets") && !definitions.contains("rolloutwatch"),
        "{definitions}"
    );
}
