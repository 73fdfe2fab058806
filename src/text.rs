//! These helpers make text from a user or a cluster safe and short enough to show.

/// Returns one line of at most `limit` characters, with nothing in it that a terminal would interpret.
pub fn sanitize(text: &str, limit: usize) -> String {
    // Nearly all text is plain already, and each event makes many findings.
    let is_plain_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic());
    if text.len() <= limit && text.split(' ').all(is_plain_word) {
        return text.into();
    }
    let mut line = String::new();
    let words = text
        .split(|c: char| c.is_whitespace() || is_unsafe(c))
        .filter(|word| !word.is_empty());
    for (index, c) in words
        .flat_map(|word| " ".chars().chain(word.chars()))
        .skip(1)
        .enumerate()
    {
        if index == limit {
            line.pop();
            line.push('…');
            break;
        }
        line.push(c);
    }
    line
}

/// Control characters are unsafe, and so are the characters that reorder text.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the text if it has the form of a name, a reason or a state such as `Ready=False`, and so is no free text.
pub fn word(text: &str) -> Option<&str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.=".contains(c));
    (is_plain && (1..=253).contains(&text.len())).then_some(text)
}

/// Returns a count with its noun, as in "1 pod" or "2 pods".
pub fn counted(count: i64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Begins a sentence with a capital, unless its first word is a name or a field, such as `status.phase`.
pub fn capitalized(text: &str) -> String {
    let mut text = text.to_owned();
    let first_word = text.split([' ', ',']).next().unwrap_or_default();
    if !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        text[..1].make_ascii_uppercase();
    }
    text
}

/// Returns the first sentence of a message, which is its cause.
pub fn first_sentence(message: &str) -> &str {
    let first = message.split(". ").next().unwrap_or_default();
    first.strip_suffix('.').unwrap_or(first)
}

/// Returns a count with its verb, as in "1 is" or "2 are".
pub fn count_is(count: i64) -> String {
    format!("{count} {}", if count == 1 { "is" } else { "are" })
}

/// Lists the first few names, as in "a, b, c, d, e and 4 more".
pub fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    first_of(names, names.len())
}

/// Does as [`some_of`], for a list that has only the first of `total` names.
pub fn first_of<T: AsRef<str>>(names: &[T], total: usize) -> String {
    const SHOWN: usize = 5;
    let shown = names
        .iter()
        .take(SHOWN)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    if total > SHOWN {
        format!("{shown} and {} more", total - SHOWN)
    } else {
        shown
    }
}

/// Returns "; did you mean x?" if one of `known` is close to `given`, and otherwise an empty string.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    did_you_mean(nearest(given, known))
}

/// Words the result of [`nearest`] as the end of a message.
pub fn did_you_mean(nearest: Option<&str>) -> String {
    nearest.map_or_else(String::new, |name| format!("; did you mean {name}?"))
}

/// Returns the known name that `given` is most likely a typo of, if any is close enough.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let near_in_length = known
        .into_iter()
        .filter(|name| name.len().abs_diff(given.len()) <= 4 && name.len() < 256);
    near_in_length
        .map(|name| (strsim::osa_distance(&given, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= (given.len() / 3).clamp(1, 4))
        .min()
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sanitizes_escapes_and_length() {
        assert_eq!(sanitize(" a\x1b[2J\r\n\u{202e}b ", 20), "a [2J b");
        assert_eq!(sanitize("ééééé", 5), "ééééé");
        assert_eq!(sanitize("éééééé", 5), "éééé…");
    }

    #[test]
    fn suggests_only_what_is_near() {
        assert_eq!(
            suggestion("deploymnet", ["Deployment", "DaemonSet"]),
            "; did you mean Deployment?"
        );
        assert_eq!(suggestion("web", ["database"]), "");
    }
}
