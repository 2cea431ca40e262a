//! Editing the settings file's text, keeping its comments and the order of its keys.

use std::mem;

use toml_edit::{DocumentMut, Item, Key, RawString, Value};
use uniflake::internal::{Name, Type};

pub struct Document {
    entries: Vec<(Key, Item)>,
    /// The comments after the last key.
    trailing: String,
}

impl Document {
    /// `None` if the text is not TOML. The parser's own error would repeat the line.
    pub fn parse(text: &str) -> Option<Self> {
        let document: DocumentMut = text.parse().ok()?;
        let entries = document.iter().filter_map(|(name, _)| document.get_key_value(name));
        Some(Self {
            entries: entries.map(|(key, item)| (key.clone(), item.clone())).collect(),
            trailing: text_of(Some(document.trailing())).into(),
        })
    }

    fn position(&self, name: Name) -> Option<usize> {
        self.entries.iter().position(|(key, _)| key.get() == name.setting().name)
    }

    pub fn text(&self, name: Name) -> Option<&str> {
        self.entries[self.position(name)?].1.as_str().filter(|text| !text.trim().is_empty())
    }

    /// Sets `name` on its own line if it has one, else on that of `replaced`, else at the end.
    pub fn set(&mut self, name: Name, text: &str, replaced: Option<Name>) {
        let mut key = Key::new(name.setting().name);
        let mut value = typed(name, text);
        match self.position(name).or_else(|| self.position(replaced?)) {
            Some(at) => {
                let (old_key, old_item) = &self.entries[at];
                match old_item.as_value() {
                    Some(old) => {
                        *key.leaf_decor_mut() = old_key.leaf_decor().clone();
                        *value.decor_mut() = old.decor().clone();
                    }
                    None => key.leaf_decor_mut().set_prefix(comments_above(old_key, old_item)),
                }
                self.entries[at] = (key, value.into());
            }
            None => {
                key.leaf_decor_mut().set_prefix(self.take_trailing());
                self.entries.push((key, value.into()));
            }
        }
        replaced.into_iter().for_each(|name| self.remove(name));
    }

    /// Removes a key's line. The comments above it stay, since they may be about the whole file.
    pub fn remove(&mut self, name: Name) {
        let Some(at) = self.position(name) else { return };
        let (key, item) = self.entries.remove(at);
        let comments = comments_above(&key, &item);
        match self.entries.get_mut(at) {
            Some((next, Item::Value(_))) => {
                let own = text_of(next.leaf_decor().prefix()).to_owned();
                next.leaf_decor_mut().set_prefix(comments + &own);
            }
            _ => self.trailing.insert_str(0, &comments),
        }
    }

    fn take_trailing(&mut self) -> String {
        let mut comments = mem::take(&mut self.trailing);
        if !comments.is_empty() && !comments.ends_with('\n') {
            comments.push('\n');
        }
        comments
    }

    pub fn render(&self) -> String {
        let mut document = DocumentMut::new();
        for (key, item) in &self.entries {
            document.insert_formatted(key, item.clone());
        }
        document.set_trailing(&self.trailing);
        document.to_string()
    }
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// A node's parts may also be written as a `[node]` table, or as `node.worker = 2`.
fn comments_above(key: &Key, item: &Item) -> String {
    let Some(table) = item.as_table() else { return text_of(key.leaf_decor().prefix()).into() };
    let parts = table.iter().filter_map(|(name, _)| table.key(name)).map(Key::leaf_decor);
    [table.decor()].into_iter().chain(parts).map(|decor| text_of(decor.prefix())).collect()
}

/// A flag's text as a person would write it in the file. The library checks it afterwards.
fn typed(name: Name, text: &str) -> Value {
    let typed = match name.setting().takes {
        Type::Node | Type::Number(..) => text.parse::<i64>().ok().map(Value::from),
        Type::Boolean => text.parse::<bool>().ok().map(Value::from),
        _ => None,
    };
    typed.unwrap_or_else(|| text.into())
}
