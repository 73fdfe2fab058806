//! The CRD's schema and the command line's validation share these limits and patterns.

pub const MAX_REQUIRES: usize = 8;
pub const MAX_EXPRESSION_LENGTH: usize = 4096;
pub const MAX_EXPECTED_TEXT: usize = 1024;
/// This limits the annotations in `expect`, and the labels and the expressions in a selector.
pub const MAX_TERMS: usize = 32;
/// This limits the names in `exclude`, and the values in a selector's expression.
pub const MAX_LISTED: usize = 100;
pub const MAX_MEMBER_KINDS: usize = 16;
pub const MAX_HELM_RELEASE_LENGTH: usize = 53;
pub const MAX_HISTORY_LIMIT: usize = 1000;
pub const MAX_NOTIFIED_SINKS: usize = 16;
pub const MAX_SINK_NAME_LENGTH: usize = 63;

pub const DURATION: &str = r"^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$";
pub const HELM_RELEASE: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
pub const SINK_NAME: &str = r"^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";
pub const API_VERSION: &str = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$";
pub const TYPE_NAME: &str = r"^[A-Za-z][-A-Za-z0-9]*$";
pub const NAMESPACE: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
pub const CONDITION_STATUS: &str = r"^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn])$";
pub const LABEL_KEY: &str = r"^([-a-z0-9.]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";
pub const LABEL_VALUE: &str = r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$";

pub const MAX_OWNED_KINDS: usize = 8;
pub const MAX_START_TRIGGERS: usize = 8;
pub const MAX_KIND_LENGTH: usize = 317;
pub const MAX_PATH_LENGTH: usize = 400;
/// A revision is written with its path, and a status has little room for it.
pub const MAX_REVISION_PATH_LENGTH: usize = 80;
/// This limits a value, a reason or a message in a rule's check.
pub const MAX_CHECK_TEXT: usize = 256;

pub const KIND: &str = r"^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$";
pub const KIND_OR_GROUP: &str =
    r"^([A-Za-z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9.]*[a-z0-9])?)?|\*\.[a-z0-9]([-a-z0-9.]*[a-z0-9])?)$";
pub const FIELD_PATH: &str = r"^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$";
pub const COUNT_PATH: &str = r"^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*(\[\](\.[-A-Za-z0-9_]+)+)?$";
pub const CONDITION_STATUS_OR_ANY: &str = r"^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$";
