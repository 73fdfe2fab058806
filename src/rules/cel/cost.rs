//! This module computes an upper bound on an expression's work, from its syntax tree and the sizes of the values that
//! it will read.
//!
//! A step is one node evaluated or 64 bytes touched. The estimate charges for its own work too.

use std::{cell::Cell, rc::Rc};

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators as op};
use serde_json::Value;

use super::functions::{MATCHES, SETS};

const STEPS: u64 = 200_000;
const STEPS_PER_MEMBER: u64 = 1_000;
const BYTES_PER_STEP: u64 = 64;
const NODE_BYTES: u64 = 32;
const REGEX_STEPS: u64 = 400;

/// A budget limits the steps that all expressions may take, together, when the members of one reference are judged.
pub struct Budget {
    limit: u64,
    spent: Cell<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("on this object it could take more than the limit of {limit} steps; nest fewer loops")]
pub struct OverBudget {
    limit: u64,
}

impl Budget {
    pub fn for_members(members: usize) -> Self {
        Self {
            limit: STEPS + STEPS_PER_MEMBER * members as u64,
            spent: Cell::new(0),
        }
    }

    pub(super) fn charge<'a>(
        &self,
        tree: &'a IdedExpr,
        variables: impl Iterator<Item = (&'a str, &'a Value)>,
    ) -> Result<(), OverBudget> {
        let mut estimate = Estimate {
            budget: self,
            times: 1,
            scope: Vec::new(),
        };
        let within = variables.into_iter().try_for_each(|(name, value)| {
            let bound = Bound::Data(Rc::new([value]));
            estimate.touch(&bound)?;
            estimate.scope.push((name, bound));
            Some(())
        });
        within
            .and_then(|()| estimate.of(tree))
            .map(drop)
            .ok_or(OverBudget { limit: self.limit })
    }
}

/// A bound is what is known of a value before it is computed.
#[derive(Clone)]
enum Bound<'a> {
    /// The value is one of these.
    Data(Rc<[&'a Value]>),
    List(u64, Rc<Bound<'a>>),
    /// The value takes at most this many bytes, and so does each part of it.
    Bytes(u64),
}

const SCALAR: Bound<'static> = Bound::Bytes(NODE_BYTES);

fn size_of(value: &Value) -> u64 {
    NODE_BYTES
        + match value {
            Value::String(text) => text.len() as u64,
            Value::Array(items) => items.iter().map(size_of).sum(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| NODE_BYTES + key.len() as u64 + size_of(value))
                .sum(),
            _ => 0,
        }
}

/// Each method gives `None` once the budget is spent.
struct Estimate<'a, 'b> {
    budget: &'b Budget,
    /// The enclosing loops may run the current node this many times.
    times: u64,
    scope: Vec<(&'a str, Bound<'a>)>,
}

impl<'a> Estimate<'a, '_> {
    fn spend_once(&self, steps: u64) -> Option<()> {
        self.budget.spent.set(self.budget.spent.get().saturating_add(steps));
        (self.budget.spent.get() <= self.budget.limit).then_some(())
    }

    fn spend(&self, steps: u64) -> Option<()> {
        self.spend_once(steps.saturating_mul(self.times))
    }

    fn bytes(&self, bound: &Bound<'a>) -> Option<u64> {
        match bound {
            Bound::Bytes(bytes) => Some(*bytes),
            Bound::List(length, item) => Some(length.saturating_mul(self.bytes(item)?).saturating_add(NODE_BYTES)),
            Bound::Data(values) => values.iter().try_fold(NODE_BYTES, |most, value| {
                let size = size_of(value);
                self.spend_once(size / (8 * BYTES_PER_STEP)).map(|()| most.max(size))
            }),
        }
    }

    /// Charges for copying or comparing a value, and gives its size.
    fn touch(&self, bound: &Bound<'a>) -> Option<u64> {
        let bytes = self.bytes(bound)?;
        self.spend(bytes / BYTES_PER_STEP).map(|()| bytes)
    }

    fn data(&self, values: impl Iterator<Item = &'a Value>) -> Option<Bound<'a>> {
        let values: Rc<[&'a Value]> = values.collect();
        self.spend_once(values.len() as u64 / 8).map(|()| Bound::Data(values))
    }

    fn either(&self, a: Bound<'a>, b: Bound<'a>) -> Option<Bound<'a>> {
        match (a, b) {
            (Bound::Data(none), other) | (other, Bound::Data(none)) if none.is_empty() => Some(other),
            (Bound::Data(a), Bound::Data(b)) => self.data(a.iter().chain(b.iter()).copied()),
            (Bound::List(m, a), Bound::List(n, b)) => {
                Some(Bound::List(m.max(n), self.either((*a).clone(), (*b).clone())?.into()))
            }
            (a, b) => Some(Bound::Bytes(self.bytes(&a)?.max(self.bytes(&b)?))),
        }
    }

    /// Returns the most items that the value can have, and a bound on each. A map's items are its keys when looped
    /// over, and its values when indexed.
    fn items(&self, bound: &Bound<'a>) -> Option<(u64, Bound<'a>)> {
        match bound {
            Bound::List(length, item) => Some((*length, (**item).clone())),
            Bound::Bytes(bytes) => Some((bytes / NODE_BYTES, bound.clone())),
            Bound::Data(values) => {
                let lists = || values.iter().filter_map(|value| value.as_array());
                let maps = || values.iter().filter_map(|value| value.as_object());
                let length = lists()
                    .map(Vec::len)
                    .chain(maps().map(|map| map.len()))
                    .max()
                    .unwrap_or(0);
                let parts = self.data(lists().flatten().chain(maps().flat_map(|map| map.values())))?;
                let parts = match maps().flat_map(|map| map.keys()).map(String::len).max() {
                    Some(key) => self.either(parts, Bound::Bytes(NODE_BYTES + key as u64))?,
                    None => parts,
                };
                Some((length as u64, parts))
            }
        }
    }

    fn field(&self, bound: Bound<'a>, name: &str) -> Option<Bound<'a>> {
        match bound {
            Bound::Data(values) => self.data(values.iter().filter_map(|value| value.get(name))),
            other => Some(other),
        }
    }

    fn of(&mut self, node: &'a IdedExpr) -> Option<Bound<'a>> {
        self.spend(1)?;
        match &node.expr {
            Expr::Literal(LiteralValue::String(text)) => Some(Bound::Bytes(NODE_BYTES + text.inner().len() as u64)),
            Expr::Literal(LiteralValue::Bytes(bytes)) => Some(Bound::Bytes(NODE_BYTES + bytes.inner().len() as u64)),
            Expr::Ident(name) => Some(
                self.scope
                    .iter()
                    .rfind(|(known, _)| known == name)
                    .map_or(SCALAR, |(_, bound)| bound.clone()),
            ),
            Expr::Select(select) => {
                let operand = self.of(&select.operand)?;
                if select.test {
                    Some(SCALAR)
                } else {
                    self.field(operand, &select.field)
                }
            }
            Expr::List(list) => {
                let mut item = Bound::Data(Rc::new([]));
                for element in &list.elements {
                    let element = self.of(element)?;
                    self.touch(&element)?;
                    item = self.either(item, element)?;
                }
                Some(Bound::List(list.elements.len() as u64, item.into()))
            }
            Expr::Map(map) => {
                let parts = map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                });
                let mut bytes = NODE_BYTES;
                for part in parts {
                    let part = self.of(part)?;
                    bytes = bytes.saturating_add(self.touch(&part)?);
                }
                Some(Bound::Bytes(bytes))
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Some(SCALAR),
        }
    }

    fn call(&mut self, call: &'a CallExpr) -> Option<Bound<'a>> {
        let nodes: Vec<&'a IdedExpr> = call.target.as_deref().into_iter().chain(&call.args).collect();
        let args: Vec<Bound<'a>> = nodes.iter().map(|node| self.of(node)).collect::<Option<_>>()?;
        let literal = |index: usize| match nodes.get(index).map(|node| &node.expr) {
            Some(Expr::Literal(LiteralValue::String(text))) => Some(text.inner()),
            _ => None,
        };
        let name = call.func_name.as_str();
        match (name, args.as_slice()) {
            (op::CONDITIONAL, [_, a, b]) => return self.either(a.clone(), b.clone()),
            (op::INDEX | op::OPT_INDEX | op::OPT_SELECT, [container, key]) => {
                self.touch(key)?;
                let part = match literal(1) {
                    Some(field) => self.field(container.clone(), field)?,
                    None => self.items(container)?.1,
                };
                return if name == op::INDEX {
                    Some(part)
                } else {
                    self.touch(&part).map(|_| part)
                };
            }
            _ => {}
        }

        let sizes: Vec<u64> = args.iter().map(|arg| self.touch(arg)).collect::<Option<_>>()?;
        let sum = sizes.iter().fold(NODE_BYTES, |sum, size| sum.saturating_add(*size));
        let first = sizes.first().copied().unwrap_or(0);
        let product = first.saturating_mul(sizes.iter().skip(1).copied().max().unwrap_or(NODE_BYTES));
        let made = match (name, args.as_slice()) {
            (op::ADD, [Bound::List(m, a), Bound::List(n, b)]) => {
                Bound::List(m.saturating_add(*n), self.either((**a).clone(), (**b).clone())?.into())
            }
            ("orValue" | "or", [a, b]) => self.either(a.clone(), b.clone())?,
            ("value" | "dyn" | "of" | "ofNonZeroValue", [.., only]) => only.clone(),
            (MATCHES, _) => self
                .spend(REGEX_STEPS.saturating_add(first).saturating_add(sum))
                .map(|()| SCALAR)?,
            ("indexOf" | "lastIndexOf", _) => self.spend(product / BYTES_PER_STEP / 16).map(|()| SCALAR)?,
            _ if SETS.contains(&name) => self.spend(product / NODE_BYTES / 32).map(|()| SCALAR)?,
            ("replace", _) => Bound::Bytes(product),
            ("join", _) => Bound::Bytes((product / NODE_BYTES).saturating_add(sum)),
            ("split", _) => Bound::List(first, Bound::Bytes(first).into()),
            ("format", _) => {
                // A precision such as %.999999999f makes as many digits, so the format must be a literal.
                let numbers = literal(0)?
                    .split(|c: char| !c.is_ascii_digit())
                    .filter(|digits| !digits.is_empty());
                let digits = numbers.fold(0, |sum: u64, digits| {
                    sum.saturating_add(digits.parse().unwrap_or(u64::MAX))
                });
                Bound::Bytes(sum.saturating_mul(10).saturating_add(digits))
            }
            (op::ADD, _) => Bound::Bytes(sum),
            _ if gives_scalar(name) => SCALAR,
            // Quoting and encoding at most double their input.
            _ => Bound::Bytes(sum.saturating_mul(2)),
        };
        if name == "split" {
            self.spend(first / 2)?
        } else {
            self.touch(&made).map(drop)?
        }
        Some(made)
    }

    fn comprehension(&mut self, comprehension: &'a ComprehensionExpr) -> Option<Bound<'a>> {
        let range = self.of(&comprehension.iter_range)?;
        let (length, item) = self.items(&range)?;
        let initial = self.of(&comprehension.accu_init)?;
        self.touch(&initial)?;

        let outer_times = self.times;
        let outer_scope = self.scope.len();
        self.times = outer_times.saturating_mul(length.max(1));
        self.touch(&item)?;
        self.scope.extend([
            (comprehension.accu_var.as_str(), initial.clone()),
            (comprehension.iter_var.as_str(), item),
        ]);
        self.of(&comprehension.loop_cond)?;
        let step = self.of(&comprehension.loop_step)?;
        self.times = outer_times;
        self.scope.truncate(outer_scope);

        // The macros only ever append to a list, or fold into a scalar.
        let total = match (initial, step) {
            (Bound::List(0, _), Bound::List(each, item)) => Bound::List(each.saturating_mul(length), item),
            (initial, _) => initial,
        };
        self.scope.push((comprehension.accu_var.as_str(), total));
        let result = self.of(&comprehension.result);
        self.scope.truncate(outer_scope);
        result
    }
}

fn gives_scalar(function: &str) -> bool {
    const NAMED: [&str; 11] = [
        "size",
        "contains",
        "startsWith",
        "endsWith",
        "hasValue",
        "int",
        "uint",
        "double",
        "bool",
        "timestamp",
        "duration",
    ];
    NAMED.contains(&function) || function.starts_with(['_', '!', '-', '@'])
}
