//! How an entity that exists differs from what Nimbus needs.

use crate::management::Entity;
use crate::{Finding, names};

/// What Service Bus writes for a duration without an end.
const NEVER: &str = "P10675199D";
/// Fewer deliveries than this are soon used up by restarts.
const FEW_DELIVERIES: u64 = 100;

pub(super) struct Comparison<'a> {
    /// Such as "queue `billing`".
    what: String,
    entity: &'a Entity,
    findings: &'a mut Vec<Finding>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        kind: &str,
        name: &str,
        entity: &'a Entity,
        findings: &'a mut Vec<Finding>,
    ) -> Self {
        let what = format!("{} `{name}`", kind.to_lowercase());
        if entity.kind != kind {
            let message = format!(
                "the {what} cannot be made: a {} has that name",
                entity.kind.to_lowercase()
            );
            findings.push(Finding::conflict("different-arguments", message));
        }
        Self {
            what,
            entity,
            findings,
        }
    }

    fn differs(
        &mut self,
        finding: fn(&'static str, String) -> Finding,
        setting: &str,
        needed: &str,
        harm: &str,
    ) {
        let (what, found) = (&self.what, self.entity.get(setting).unwrap_or("none"));
        let message =
            format!("the {what} has {setting} = {found}, and Nimbus needs {needed}: {harm}");
        self.findings.push(finding("different-arguments", message));
    }

    fn is_not(&self, setting: &str, needed: &str) -> bool {
        self.entity
            .get(setting)
            .is_some_and(|found| !found.starts_with(needed))
    }

    fn demand(&mut self, setting: &str, needed: &str, harm: &str) {
        if self.is_not(setting, needed) {
            self.differs(Finding::conflict, setting, needed, harm);
        }
    }

    fn prefer(&mut self, setting: &str, needed: &str, harm: &str) {
        if self.is_not(setting, needed) {
            self.differs(Finding::warning, setting, needed, harm);
        }
    }

    /// What loses messages on any kind of entity.
    fn keeps_messages(&mut self) {
        self.prefer("Status", "Active", "messages do not pass");
        self.prefer(
            "RequiresDuplicateDetection",
            "false",
            "a message that is sent again is dropped",
        );
        for setting in ["DefaultMessageTimeToLive", "AutoDeleteOnIdle"] {
            if self.is_not(setting, NEVER) {
                self.differs(
                    Finding::warning,
                    setting,
                    "no limit",
                    "messages that wait are lost",
                );
            }
        }
    }

    pub(super) fn bus(mut self) {
        if let Some(version) = self
            .entity
            .get("UserMetadata")
            .filter(|it| it.starts_with("nimbus.topology=") && *it != names::VERSION)
        {
            let message = format!(
                "the {} has `{version}`, and this program knows `{}`. Upgrade Nimbus",
                self.what,
                names::VERSION
            );
            self.findings
                .push(Finding::conflict("newer-topology", message));
        }
        self.demand(
            "EnablePartitioning",
            "false",
            "partitions keep no order. Delete the topic, and on Premium use a namespace without partitions",
        );
        self.demand("SupportOrdering", "true", "without it no order is kept");
        self.keeps_messages();
    }

    pub(super) fn queue(mut self, keyed: bool) {
        if keyed {
            let harm = "its endpoint has session keys. This cannot be changed: empty the queue and \
                        delete it, or give the endpoint another name";
            self.demand("RequiresSession", "true", harm);
        }
        if self.entity.get("ForwardTo").is_some() {
            self.differs(
                Finding::conflict,
                "ForwardTo",
                "none",
                "a queue that forwards cannot be read",
            );
        }
        if self.entity.count("MaxDeliveryCount") < FEW_DELIVERIES {
            let harm = "restarts would dead-letter messages that only waited";
            self.differs(
                Finding::warning,
                "MaxDeliveryCount",
                &format!("at least {FEW_DELIVERIES}"),
                harm,
            );
        }
        self.keeps_messages();
        self.dead_letters("Nimbus does not read them");
    }

    pub(super) fn subscription(mut self, forwards_to: Option<&str>, queue: &str) {
        if !forwards_to.is_some_and(|it| it.eq_ignore_ascii_case(queue)) {
            let needed = format!("the queue `{queue}`");
            self.differs(
                Finding::conflict,
                "ForwardTo",
                &needed,
                "the endpoint would get nothing",
            );
        }
        self.keeps_messages();
        self.dead_letters(&format!(
            "They were not forwarded, and their senders were not told: the queue `{queue}` was full, \
             disabled or missing, or they lack the session id `{}`",
            names::SESSION
        ));
    }

    fn dead_letters(&mut self, why: &str) {
        let count = |name| self.entity.count(name);
        if let dead @ 1.. =
            count("DeadLetterMessageCount").saturating_add(count("TransferDeadLetterMessageCount"))
        {
            let message = format!(
                "the {} has dead letters ({dead}). {why}. Send them again from its dead-letter queue",
                self.what
            );
            self.findings
                .push(Finding::warning("dead-letters", message));
        }
    }
}
