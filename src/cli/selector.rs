//! Label selectors, as `kubectl -l` spells them. kube can write one, but cannot read one.

use crate::api::{Operator, Requirement, Selector};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SelectorError {
    #[error("an empty selector would match everything; if you mean that, use --all")]
    Empty,
    #[error("{0:?} is not like key=value, key!=value, key in (a,b), key or !key")]
    Malformed(String),
}

/// Keys and values are checked later, with the rest of the spec.
pub fn parse(text: &str) -> Result<Selector, SelectorError> {
    if text.trim().is_empty() {
        return Err(SelectorError::Empty);
    }
    let mut in_brackets = false;
    let terms = text.split(|c| {
        in_brackets = c == '(' || (in_brackets && c != ')');
        c == ',' && !in_brackets
    });
    let mut selector = Selector::default();
    for term in terms {
        match requirement(term.trim()).ok_or_else(|| SelectorError::Malformed(term.into()))? {
            Requirement {
                key,
                operator: Operator::In,
                mut values,
            } if values.len() == 1 && !selector.match_labels.contains_key(&key) => {
                selector.match_labels.insert(key, values.remove(0));
            }
            other => selector.match_expressions.push(other),
        }
    }
    Ok(selector)
}

fn requirement(term: &str) -> Option<Requirement> {
    let (key, operator, values) = if let Some((head, list)) = term.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(' ')?;
        let operator = match word {
            "in" => Operator::In,
            "notin" => Operator::NotIn,
            _ => return None,
        };
        (key, operator, list.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, Operator::NotIn, vec![value])
    } else if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
        (key, Operator::In, vec![value])
    } else {
        term.strip_prefix('!')
            .map_or((term, Operator::Exists, Vec::new()), |key| {
                (key, Operator::DoesNotExist, Vec::new())
            })
    };
    let key = Some(key.trim()).filter(|key| !key.is_empty() && !key.contains(' '))?;
    Some(Requirement {
        key: key.into(),
        operator,
        values: values.into_iter().map(|value| value.trim().into()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_selectors_as_kubectl_does() {
        for (given, expected) in [
            ("app=web", "app=web"),
            (" a == 1 , b!=2,c, !d", "a=1,b notin (2),c,!d"),
            ("env in (x, y),tier notin(z)", "env in (x,y),tier notin (z)"),
            ("a=1,a=2", "a=1,a in (2)"),
            ("role=", "role="),
        ] {
            assert_eq!(parse(given).unwrap().to_string(), expected);
        }
        for bad in ["", "a,,b", "=1", "a in (1", "a within (1)", "a b"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
