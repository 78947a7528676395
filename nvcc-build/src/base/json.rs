//! Writes JSON. Two small files do not justify compiling serde into every build script.

use std::fmt;
use std::fmt::Write;

pub(crate) enum Json {
    Null,
    Number(f64),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(&'static str, Json)>),
}

impl Json {
    pub(crate) fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }

    pub(crate) fn texts(values: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut items = Vec::new();
        for value in values {
            items.push(Self::text(value));
        }
        Self::List(items)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index, between| if index == 0 { "" } else { between };
        match self {
            Self::Null => f.write_str("null"),
            Self::Number(number) => write!(f, "{}", (number * 1e4).round() / 1e4),
            Self::Text(text) => write_string(f, text),
            Self::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    let is_object = matches!(item, Self::Object(_));
                    let between = if is_object { ",\n" } else { "," };
                    write!(f, "{}{item}", separator(index, between))?;
                }
                f.write_char(']')
            }
            Self::Object(fields) => {
                f.write_char('{')?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}\"{name}\":{value}", separator(index, ","))?;
                }
                f.write_char('}')
            }
        }
    }
}

fn write_string(f: &mut fmt::Formatter<'_>, mut text: &str) -> fmt::Result {
    f.write_char('"')?;
    while let Some(at) = text.bytes().position(|b| b < b' ' || b == b'"' || b == b'\\') {
        write!(f, "{}\\u{:04x}", &text[..at], text.as_bytes()[at])?;
        text = &text[at + 1..];
    }
    write!(f, "{text}\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_real_parser_reads_any_text_back(text in "(?s).{0,20}", number: u32) {
            let items = vec![Json::text(&text), Json::Null, Json::Number(number.into())];
            let written = Json::Object(vec![("items", Json::List(items))]).to_string();
            let read: serde_json::Value = serde_json::from_str(&written).unwrap();
            prop_assert_eq!(read, serde_json::json!({"items": [text, null, number]}));
        }
    }
}
