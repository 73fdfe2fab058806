//! Events are read for the warnings that they carry about other objects.

use crate::rules::rule::Rule;

pub const RULE: Rule = Rule {
    kind: "Event",
    reads: Some(&[
        "reason",
        "message",
        "count",
        "firstTimestamp",
        "lastTimestamp",
        "eventTime",
        "series",
        "involvedObject.fieldPath",
    ]),
    revision: |_| String::new(),
    ..Rule::STATUSLESS
};
