//! This module evaluates CEL as Flux does. The interpreter cannot be interrupted, so every limit is enforced before it
//! runs.

pub(super) mod cost;
mod functions;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, PoisonError, Weak},
};

use cel::{
    ExecutionError,
    common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, operators},
};
pub use cost::Budget;
use serde_json::Value;

use crate::{api::MAX_EXPRESSION_LENGTH, text};

const MAX_BRACKETS: usize = 24;
const MAX_OPERATORS: usize = 400;
const MAX_DEPTH: usize = 64;
/// The parser recurses once for each operator, with large frames.
const PARSER_STACK: usize = 64 << 20;

pub struct Expression {
    pub source: Box<str>,
    tree: IdedExpr,
    identifiers: Identifiers,
}

/// Each identifier has the fields that are selected from it, or `None` if it is used whole. The interpreter needs a copy
/// of its variables, and a status may be large beside the one field that is read.
type Identifiers = BTreeMap<String, Option<BTreeSet<String>>>;

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    #[error("syntax error at line {line}, column {column}: {cause}")]
    Syntax { line: isize, column: isize, cause: String },
    #[error("it could not be parsed")]
    Unparsable,
    #[error("it is longer than the limit of {MAX_EXPRESSION_LENGTH} characters")]
    TooLong,
    #[error("it has more than the limit of {MAX_OPERATORS} operator characters")]
    TooManyOperators,
    #[error("its brackets nest deeper than the limit of {MAX_BRACKETS}")]
    TooManyBrackets,
    #[error("it nests deeper than the limit of {MAX_DEPTH} operations")]
    TooDeep,
    #[error("message literals are not supported")]
    MessageLiteral,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Is(bool),
    /// The expression reads this field, which the object lacks.
    Missing(String),
    /// The expression does not fit this object's types.
    Error(String),
    /// The expression must not be run, or never can be.
    Refused(String),
}

/// An expression can read the object and, for a workload, its `pods`.
#[derive(Clone, Copy)]
pub struct Variables<'a> {
    pub object: &'a Value,
    pub pods: Option<&'a Value>,
}

impl<'a> Variables<'a> {
    fn get(self, name: &str) -> Option<&'a Value> {
        match name {
            "self" => Some(self.object),
            "pods" if self.pods.is_some() => self.pods,
            _ => self.object.get(name),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Is(answer) => write!(f, "{answer}"),
            Self::Missing(field) => write!(f, "false, because {field} is missing"),
            Self::Error(error) | Self::Refused(error) => write!(f, "an error: {error}"),
        }
    }
}

impl Expression {
    /// Compiles the source, or shares the expression of another run that uses the same text.
    pub fn shared(source: &str) -> Result<Arc<Self>, CompileError> {
        static IN_USE: Mutex<BTreeMap<Box<str>, Weak<Expression>>> = Mutex::new(BTreeMap::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = in_use.get(source).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let compiled = Arc::new(Self::compile(source)?);
        in_use.retain(|_, expression| expression.strong_count() > 0);
        in_use.insert(source.into(), Arc::downgrade(&compiled));
        Ok(compiled)
    }

    fn compile(source: &str) -> Result<Self, CompileError> {
        check_size(source)?;
        let parsed = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new()
                .stack_size(PARSER_STACK)
                .spawn_scoped(scope, || parse(source));
            parser.ok()?.join().ok()
        });
        parsed.unwrap_or(Err(CompileError::Unparsable))
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.identifiers.contains_key(variable)
    }

    pub fn test(&self, variables: Variables<'_>, budget: &Budget) -> Answer {
        let needed = self.identifiers.iter().filter_map(|(name, fields)| {
            let value = variables.get(name)?;
            let value = match (value, fields) {
                (Value::Object(all), Some(fields)) => {
                    let selected = fields.iter().filter_map(|field| all.get_key_value(field));
                    Cow::Owned(selected.map(|(field, value)| (field.clone(), value.clone())).collect())
                }
                _ => Cow::Borrowed(value),
            };
            Some((name.as_str(), value))
        });
        let needed: Vec<(&str, Cow<'_, Value>)> = needed.collect();
        let used = || needed.iter().map(|(name, value)| (*name, value.as_ref()));
        if let Err(refusal) = budget.charge(&self.tree, used()) {
            return Answer::Refused(refusal.to_string());
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut context = functions::context();
            for (name, value) in used() {
                context.add_variable_from_value(name, to_cel(value));
            }
            context.resolve(&self.tree)
        }));
        match outcome {
            Ok(Ok(cel::Value::Bool(answer))) => Answer::Is(answer),
            Ok(Ok(other)) => Answer::Error(format!("it gives a {}, not true or false", other.type_of())),
            Ok(Err(ExecutionError::NoSuchKey(key))) => Answer::Missing(self.path_to(&key)),
            Ok(Err(ExecutionError::IndexOutOfBounds(cel::Value::Int(index)))) => Answer::Missing(format!("[{index}]")),
            Ok(Err(ExecutionError::UndeclaredReference(name))) => {
                let root = name.split('.').next().unwrap_or_default();
                if self.reads(root) && variables.get(root).is_none() {
                    Answer::Missing(self.path_to(root))
                } else {
                    Answer::Refused(format!("there is no function {name}"))
                }
            }
            Ok(Err(error)) => Answer::Error(text::sanitize(&error.to_string(), 200)),
            Err(_) => Answer::Refused("the CEL interpreter cannot evaluate it".into()),
        }
    }

    /// Returns the dotted path in the source that contains `key`, for use in a message.
    fn path_to(&self, key: &str) -> String {
        let words = self
            .source
            .split_inclusive(|c: char| !c.is_alphanumeric() && c != '.' && c != '_');
        let mut paths = words.map(|word| match word.strip_suffix('(') {
            Some(call) => call.rsplit_once('.').map_or("", |(receiver, _)| receiver),
            None => word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'),
        });
        paths
            .find(|path| path.split('.').any(|step| step == key))
            .unwrap_or(key)
            .into()
    }
}

/// Characters in string literals count too. Overcounting is safe, because the aim is to keep the parser's recursion
/// short.
fn check_size(source: &str) -> Result<(), CompileError> {
    if source.chars().count() > MAX_EXPRESSION_LENGTH {
        return Err(CompileError::TooLong);
    }
    if source.chars().filter(|c| "+-*/%<>=!?.[(".contains(*c)).count() > MAX_OPERATORS {
        return Err(CompileError::TooManyOperators);
    }
    let mut depth = 0_usize;
    for c in source.chars() {
        depth = if "([{".contains(c) {
            depth + 1
        } else {
            depth.saturating_sub(")]}".contains(c).into())
        };
        if depth > MAX_BRACKETS {
            return Err(CompileError::TooManyBrackets);
        }
    }
    Ok(())
}

fn parse(source: &str) -> Result<Expression, CompileError> {
    let program = functions::environment()
        .compile(source)
        .map_err(|errors| match errors.errors.first() {
            Some(error) => {
                let cause = text::sanitize(error.msg.trim_start_matches("Syntax error: "), 120);
                CompileError::Syntax {
                    line: error.pos.0,
                    column: error.pos.1,
                    cause,
                }
            }
            None => CompileError::Unparsable,
        })?;
    let mut tree = program.expression().clone();
    let mut identifiers = Identifiers::new();
    prepare(&mut tree, 1, &mut identifiers)?;
    Ok(Expression {
        source: source.into(),
        tree,
        identifiers,
    })
}

/// Checks the depth, collects the identifiers, and swaps in the bounded `matches`.
fn prepare(node: &mut IdedExpr, depth: usize, identifiers: &mut Identifiers) -> Result<(), CompileError> {
    if depth > MAX_DEPTH {
        return Err(CompileError::TooDeep);
    }
    if let Some((name, field)) = selection(&node.expr) {
        let fields = identifiers.entry(name.into()).or_insert(Some(BTreeSet::new()));
        if let Some(fields) = fields {
            fields.insert(field.into());
        }
        return Ok(());
    }
    let children: Vec<&mut IdedExpr> = match &mut node.expr {
        Expr::Literal(_) => Vec::new(),
        Expr::Ident(name) => {
            identifiers.insert(name.clone(), None);
            Vec::new()
        }
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Call(call) => {
            functions::redirect(call);
            call.target.as_deref_mut().into_iter().chain(&mut call.args).collect()
        }
        Expr::Comprehension(comprehension) => {
            vec![
                &mut comprehension.iter_range,
                &mut comprehension.accu_init,
                &mut comprehension.loop_cond,
                &mut comprehension.loop_step,
                &mut comprehension.result,
            ]
        }
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            });
            entries.collect()
        }
        Expr::Struct(_) | Expr::Unspecified => return Err(CompileError::MessageLiteral),
    };
    children
        .into_iter()
        .try_for_each(|child| prepare(child, depth + 1, identifiers))
}

/// Returns the identifier and the field of `a.b`, `has(a.b)` or `a.?b`.
fn selection(expr: &Expr) -> Option<(&str, &str)> {
    let (operand, field) = match expr {
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => match &call.args[..] {
            [
                operand,
                IdedExpr {
                    expr: Expr::Literal(LiteralValue::String(field)),
                    ..
                },
            ] => (operand, field.inner()),
            _ => return None,
        },
        _ => return None,
    };
    match &operand.expr {
        Expr::Ident(name) => Some((name, field)),
        _ => None,
    }
}

/// Converts without serde, which would make positive integers unsigned. CEL cannot add those to signed ones.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => number.as_i64().map_or_else(
            || cel::Value::Float(number.as_f64().unwrap_or(f64::NAN)),
            cel::Value::Int,
        ),
        Value::String(text) => cel::Value::String(Arc::new(text.clone())),
        Value::Array(items) => cel::Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| (key.clone(), to_cel(value)))
            .collect::<HashMap<_, _>>()
            .into(),
    }
}

#[cfg(test)]
mod tests;
