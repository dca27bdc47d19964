//! The names that serde's `rename_all` rules give.

use syn::LitStr;

/// Applies `rule` to a field's snake_case name.
pub(super) fn of_field(name: &str, rule: &LitStr) -> syn::Result<String> {
    let pascal = || -> String {
        let words = name.split('_');
        words
            .map(|word| with_first(word, char::to_ascii_uppercase))
            .collect()
    };
    Ok(match rule.value().as_str() {
        "lowercase" | "snake_case" => name.to_owned(),
        "UPPERCASE" | "SCREAMING_SNAKE_CASE" => name.to_ascii_uppercase(),
        "PascalCase" => pascal(),
        "camelCase" => with_first(&pascal(), char::to_ascii_lowercase),
        "kebab-case" => name.replace('_', "-"),
        "SCREAMING-KEBAB-CASE" => name.replace('_', "-").to_ascii_uppercase(),
        _ => {
            let message = "unknown rule; use \"lowercase\", \"UPPERCASE\", \"PascalCase\", \
                           \"camelCase\", \"snake_case\", \"SCREAMING_SNAKE_CASE\", \
                           \"kebab-case\" or \"SCREAMING-KEBAB-CASE\"";
            return Err(syn::Error::new_spanned(rule, message));
        }
    })
}

/// Applies `rule` to a variant's PascalCase name.
pub(super) fn of_variant(name: &str, rule: &LitStr) -> syn::Result<String> {
    match rule.value().as_str() {
        "PascalCase" => Ok(name.to_owned()),
        "camelCase" => Ok(with_first(name, char::to_ascii_lowercase)),
        "lowercase" => Ok(name.to_ascii_lowercase()),
        "UPPERCASE" => Ok(name.to_ascii_uppercase()),
        _ => {
            let mut snake = String::new();
            for letter in name.chars() {
                if letter.is_uppercase() && !snake.is_empty() {
                    snake.push('_');
                }
                snake.push(letter.to_ascii_lowercase());
            }
            of_field(&snake, rule)
        }
    }
}

fn with_first(word: &str, change: fn(&char) -> char) -> String {
    let mut letters = word.chars();
    let first = letters.next().as_ref().map(change);
    first.into_iter().chain(letters).collect()
}
