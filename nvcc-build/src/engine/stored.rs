//! How a typed result is laid out in the parts of a cache entry.

use super::cache::{Parts, entry};
use crate::base::Digest;
use crate::engine::Cache;

pub(crate) type Reader = std::vec::IntoIter<Vec<u8>>;

/// A value that the cache can hold. `stored_fields!` implements this for a struct.
pub(crate) trait Stored {
    fn write(&self, parts: &mut Parts);
    /// `None` if the parts are not of this form.
    fn read(parts: &mut Reader) -> Option<Self>
    where
        Self: Sized;
}

/// Stores each field of a struct in turn. Leaving one out does not compile.
macro_rules! stored_fields {
    ($name:ident { $($field:ident),* }) => {
        impl $crate::engine::Stored for $name {
            fn write(&self, parts: &mut Vec<Vec<u8>>) {
                $($crate::engine::Stored::write(&self.$field, parts);)*
            }

            fn read(parts: &mut $crate::engine::Reader) -> Option<Self> {
                Some(Self { $($field: $crate::engine::Stored::read(parts)?),* })
            }
        }
    };
}
pub(crate) use stored_fields;

/// Stores a variant of an enum by its name. Leaving one out does not compile.
macro_rules! stored_variants {
    ($name:ident { $($variant:ident),* }) => {
        impl $crate::engine::Stored for $name {
            fn write(&self, parts: &mut Vec<Vec<u8>>) {
                parts.push(match self { $(Self::$variant => stringify!($variant).into()),* });
            }

            fn read(parts: &mut $crate::engine::Reader) -> Option<Self> {
                match std::str::from_utf8(&parts.next()?).ok()? {
                    $(stringify!($variant) => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use stored_variants;

impl Stored for Vec<u8> {
    fn write(&self, parts: &mut Parts) {
        parts.push(self.clone());
    }

    fn read(parts: &mut Reader) -> Option<Self> {
        parts.next()
    }
}

/// These are stored as the text that they print.
macro_rules! stored_as_text {
    ($($name:ty),*) => {$(
        impl Stored for $name {
            fn write(&self, parts: &mut Parts) {
                parts.push(self.to_string().into_bytes());
            }

            fn read(parts: &mut Reader) -> Option<Self> {
                std::str::from_utf8(&parts.next()?).ok()?.parse().ok()
            }
        }
    )*};
}
stored_as_text!(String, bool, u32, u64, usize, f64, Digest);

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, parts: &mut Parts) {
        self.len().write(parts);
        for item in self {
            item.write(parts);
        }
    }

    fn read(parts: &mut Reader) -> Option<Self> {
        let mut items = Vec::new();
        for _ in 0..usize::read(parts)? {
            items.push(T::read(parts)?);
        }
        Some(items)
    }
}

pub(super) fn to_parts(value: &dyn Stored) -> Parts {
    let mut parts = Parts::new();
    value.write(&mut parts);
    parts
}

pub(crate) fn from_parts<T: Stored>(parts: Parts) -> Option<T> {
    let mut parts = parts.into_iter();
    let value = T::read(&mut parts);
    if parts.len() == 0 { value } else { None }
}

/// A value as one string of bytes, with a checksum. `form` names its layout.
pub(super) fn to_bytes(form: &str, value: &dyn Stored) -> Vec<u8> {
    entry::encode(Digest::of(form), &to_parts(value))
}

pub(crate) fn from_bytes<T: Stored>(form: &str, bytes: &[u8]) -> Option<T> {
    from_parts(entry::decode(Digest::of(form), bytes)?)
}

impl Cache {
    pub(super) fn load<T: Stored>(&self, key: Digest) -> Option<T> {
        from_parts(self.get(key)?)
    }

    pub(super) fn save(&self, key: Digest, value: &dyn Stored) {
        self.put(key, &to_parts(value));
    }
}
