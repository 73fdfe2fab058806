//! Describes a run before it begins.

use std::time::Duration;

use kube::Client;

use super::{error::Error, release::Release, rollout::Rollout, rules::Rules, target::Target};
use crate::{
    api::{
        Baseline, Expect, GoDuration, IfSuperseded, IfUnchanged, IfUnverified, Reference, RolloutWatchSpec,
        RolloutWatchStatus, validate_namespace,
    },
    engine::NewRun,
    run::{HintStyle, InvalidSpec, Plan, ReleaseSettings, Run, UserChange},
    runtime::{Driver, now},
};

/// The settings of a run. Each has the meaning and the default of the field of [`RolloutWatchSpec`] that it names.
///
/// ```no_run
/// use std::time::Duration;
///
/// use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
/// use rolloutwatch::{Rollout, Target, api::Baseline};
///
/// # async fn example(client: kube::Client) -> Result<(), rolloutwatch::Error> {
/// let rollout = Rollout::of(client, Target::named::<Deployment>("web"))
///     .namespace("shop")
///     .requires(Target::named::<Service>("web"))
///     .baseline(Baseline::Immediate)
///     .expect_image("*/web:2")
///     .failure_grace_period(Duration::from_secs(20))
///     .arm()
///     .await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use = "nothing is followed until arm or spawn is called"]
pub struct RolloutBuilder {
    client: Client,
    namespace: String,
    spec: RolloutWatchSpec,
    /// This stands in for the spec's target.
    release: Option<Release>,
    /// A release has a default of its own for this, so it matters whether it was set.
    if_unchanged: Option<IfUnchanged>,
    rules: Rules,
    change: UserChange,
    hint_style: HintStyle,
}

impl Rollout {
    /// Describes a run that follows `target`, with the client's credentials and in its default namespace.
    pub fn of(client: Client, target: impl Into<Target>) -> RolloutBuilder {
        Self::from_spec(client, RolloutWatchSpec::new(target.into().into()))
    }

    /// Describes a run that follows the members of `release` to one verdict. Each [`Report`](crate::Report) lists them.
    ///
    /// The baseline is taken as things are, and a member that shows no sign of its state holds nothing up. With
    /// [`wait_for_change`](RolloutBuilder::wait_for_change) the run is that of `rolloutwatch release`, in which no change
    /// is fine. Without it the run is that of a ReleaseWatch, which awaits a change and then 10 stable seconds.
    ///
    /// ```no_run
    /// use rolloutwatch::{Release, Rollout};
    ///
    /// # async fn deploy() {}
    /// # async fn example(client: kube::Client) -> Result<(), rolloutwatch::Error> {
    /// let shop = Release::labelled([("app.kubernetes.io/part-of", "shop")]);
    /// let mut rollout = Rollout::of_release(client, shop).wait_for_change().arm().await?;
    ///
    /// deploy().await;
    /// rollout.change_made();
    ///
    /// for member in rollout.done().await?.members {
    ///     println!("{}/{} is {}", member.kind, member.name, member.change);
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub fn of_release(client: Client, release: Release) -> RolloutBuilder {
        RolloutBuilder {
            release: Some(release),
            ..Self::from_spec(client, RolloutWatchSpec::new(Reference::default()))
        }
        .baseline(Baseline::Immediate)
        .if_unverified(IfUnverified::Succeed)
    }

    /// Describes the run that a RolloutWatch with this spec would be. Nothing is created in the cluster.
    ///
    /// ```no_run
    /// # async fn example(client: kube::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// let spec = serde_json::from_value(serde_json::json!({
    ///     "target": {"apiVersion": "batch/v1", "kind": "Job", "name": "migrate"},
    ///     "baseline": "None",
    /// }))?;
    /// rolloutwatch::Rollout::from_spec(client, spec).arm().await?.done().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn from_spec(client: Client, spec: RolloutWatchSpec) -> RolloutBuilder {
        let namespace = client.default_namespace().into();
        RolloutBuilder {
            client,
            namespace,
            spec,
            release: None,
            if_unchanged: None,
            rules: Rules::default(),
            change: UserChange::Unknown,
            hint_style: HintStyle::Fields,
        }
    }
}

impl RolloutBuilder {
    /// Sets the namespace of the targets that name none. The default is the client's.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = namespace.into();
        self
    }

    /// Adds something that must be stable too, though it need not change. There may be 8.
    pub fn requires(mut self, required: impl Into<Target>) -> Self {
        self.spec.requires.push(required.into().into());
        self
    }

    /// Sets rules of your own for custom resources. They go before the cluster's RolloutRules, which are read too.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.rules = rules;
        self
    }

    /// Sets when the state from before the change is recorded. The default waits for a stable target.
    pub fn baseline(mut self, baseline: Baseline) -> Self {
        self.spec.baseline = baseline;
        self
    }

    /// Says that the rollout that is meant has this image. `*` is a wildcard.
    pub fn expect_image(self, image: impl Into<String>) -> Self {
        self.edit_expect(|expect| expect.image = Some(image.into()))
    }

    /// Says that the rollout that is meant has at least this generation.
    pub fn expect_generation(self, generation: i64) -> Self {
        self.edit_expect(|expect| expect.generation = Some(generation))
    }

    /// Says that the rollout that is meant has this annotation on the target.
    pub fn expect_annotation(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.edit_expect(|expect| _ = expect.annotations.insert(key.into(), value.into()))
    }

    /// Says that the rollout that is meant makes this CEL expression true of the target.
    pub fn expect_expression(self, expression: impl Into<String>) -> Self {
        self.edit_expect(|expect| expect.expression = Some(expression.into()))
    }

    /// Sets the time for the whole run, arming included. The default is 30 minutes, and zero is no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.spec.timeout = go_duration(timeout);
        self
    }

    /// Sets the time from the baseline to the start. By default only [`timeout`](Self::timeout) limits it.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.spec.start_timeout = Some(go_duration(timeout));
        self
    }

    /// Sets how long everything must stay stable. The default depends on the kind: a ClusterOperator gets 30 seconds.
    pub fn stable_for(mut self, length: Duration) -> Self {
        self.spec.stable_for = Some(go_duration(length));
        self
    }

    /// Sets how long a failure must last before it ends the run. The default is 60 seconds.
    pub fn failure_grace_period(mut self, length: Duration) -> Self {
        self.spec.failure_grace_period = go_duration(length);
        self
    }

    /// Sets what it means if nothing has changed by the start timeout. The default is a failure.
    pub fn if_unchanged(mut self, then: IfUnchanged) -> Self {
        self.spec.if_unchanged = then;
        self.if_unchanged = Some(then);
        self
    }

    /// Sets what a further revision after the start means. By default it is followed instead.
    pub fn if_superseded(mut self, then: IfSuperseded) -> Self {
        self.spec.if_superseded = then;
        self
    }

    /// Sets what a stable status means if nothing shows that it is fresh. By default the run waits.
    pub fn if_unverified(mut self, then: IfUnverified) -> Self {
        self.spec.if_unverified = then;
        self
    }

    /// Holds back success, and the start timeout, until [`Rollout::change_made`] is called.
    ///
    /// Use this for a change of several steps, between which the target may be stable or may not match `expect`. A
    /// failure that is older than the change only blocks until then.
    pub fn wait_for_change(mut self) -> Self {
        self.change = UserChange::Pending;
        self
    }

    /// Makes advice name the command line's flags instead of the spec's fields.
    pub(crate) fn advise_on_flags(mut self) -> Self {
        self.hint_style = HintStyle::Flags;
        self
    }

    /// Begins the run, and returns once its baseline is recorded. Make the change after that.
    ///
    /// # Errors
    ///
    /// The spec is invalid, the cluster cannot be read, or the target was not stable within the timeout.
    pub async fn arm(self) -> Result<Rollout, Error> {
        let mut rollout = self.spawn().await?;
        rollout.armed().await?;
        Ok(rollout)
    }

    /// Begins the run and returns at once, so that the wait for the baseline can be shown. Await [`Rollout::armed`]
    /// before you make the change.
    ///
    /// # Errors
    ///
    /// The spec is invalid.
    pub async fn spawn(self) -> Result<Rollout, Error> {
        let plan = self.plan()?;
        let since = now();
        let run = Run::new(plan, RolloutWatchStatus::default(), self.change, since);
        Ok(Rollout::spawn(
            Driver::new(self.client, self.rules.engine_options()),
            NewRun {
                run,
                namespace: self.namespace.into(),
                since,
            },
        ))
    }

    /// Changes the settings that the command line takes as text.
    pub(crate) fn edit_spec(mut self, edit: impl FnOnce(&mut RolloutWatchSpec)) -> Self {
        edit(&mut self.spec);
        self
    }

    pub(crate) fn with_members(mut self, release: Release) -> Self {
        self.release = Some(release);
        self
    }

    pub(crate) fn plan(&self) -> Result<Plan, Error> {
        let plan = match &self.release {
            None => Plan::new(&self.spec, self.hint_style),
            Some(_) if !self.spec.requires.is_empty() => Err(InvalidSpec::NotForRelease("requires")),
            Some(_) if self.spec.baseline == Baseline::WhenStable => {
                Err(InvalidSpec::NotForRelease("baseline: WhenStable"))
            }
            Some(Release(scope)) => scope.plan(&ReleaseSettings {
                spec: &self.spec,
                if_unchanged: self.if_unchanged,
                namespace: &self.namespace,
                has_command: self.change != UserChange::Unknown,
                hint_style: self.hint_style,
            }),
        };
        let plan = plan.and_then(|plan| Ok(validate_namespace(&self.namespace).map(|()| plan)?));
        plan.map_err(|cause| Error::InvalidSpec {
            message: cause.to_string(),
        })
    }

    fn edit_expect(mut self, edit: impl FnOnce(&mut Expect)) -> Self {
        edit(self.spec.expect.get_or_insert_default());
        self
    }
}

/// A duration beyond the limit is refused later, with the rest of the spec. It is cut first, so that it still parses.
fn go_duration(length: Duration) -> GoDuration {
    GoDuration::literal(&format!(
        "{}s",
        length.min(Duration::from_secs(u32::MAX.into())).as_secs_f64()
    ))
}
