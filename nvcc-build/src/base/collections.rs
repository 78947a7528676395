//! Ordered maps and sets, sorting and collecting, in forms that are quick to compile.
//!
//! Every user compiles this crate in each new target folder, and rustc compiles a generic function
//! anew for each type. The standard library's B-trees, sorts and `collect` are so large that they
//! would take a third of that time. Our lists are short, so the simplest forms are fast enough.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ops::Deref;

/// `collect`, for a `Vec` and for a `String`.
pub(crate) trait Gather: Iterator + Sized {
    fn into_vec(self) -> Vec<Self::Item> {
        let mut items = Vec::new();
        for item in self {
            items.push(item);
        }
        items
    }

    fn into_text(self) -> String
    where
        Self::Item: AsRef<str>,
    {
        let mut text = String::new();
        for piece in self {
            text += piece.as_ref();
        }
        text
    }
}

impl<I: Iterator> Gather for I {}

pub(crate) trait Mapped<T> {
    /// `iter().map(..).collect()`.
    fn mapped<'a, U>(&'a self, change: impl FnMut(&'a T) -> U) -> Vec<U>
    where
        T: 'a;
}

impl<T> Mapped<T> for [T] {
    fn mapped<'a, U>(&'a self, mut change: impl FnMut(&'a T) -> U) -> Vec<U> {
        let mut changed = Vec::new();
        for item in self {
            changed.push(change(item));
        }
        changed
    }
}

pub(crate) trait PushAll<T> {
    /// `extend`. For another list, and above all for bytes, that one is better.
    fn push_all(&mut self, items: impl IntoIterator<Item = T>);
}

impl<T> PushAll<T> for Vec<T> {
    fn push_all(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.push(item);
        }
    }
}

/// A stable sort.
pub(crate) fn sort_by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    for (a, b) in swaps_that_sort(items.len(), &|a, b| compare(&items[a], &items[b])) {
        items.swap(a, b);
    }
}

pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, &T::cmp);
}

fn swaps_that_sort(
    count: usize,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> Vec<(usize, usize)> {
    let mut sources = (0..count).into_vec();
    sources.sort_by(|a, b| compare(*a, *b));
    // Each place is filled from its source, which is filled next, until that circle closes.
    let mut swaps = Vec::new();
    for start in 0..count {
        let mut place = start;
        while sources[place] != start {
            let source = std::mem::replace(&mut sources[place], place);
            swaps.push((place, source));
            place = source;
        }
        sources[place] = place;
    }
    swaps
}

/// The place of the item for which `compare` says `Equal`, or else the place where it belongs.
fn search(count: usize, compare: &dyn Fn(usize) -> Ordering) -> Result<usize, usize> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = (low + high) / 2;
        match compare(middle) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return Ok(middle),
            Ordering::Greater => high = middle,
        }
    }
    Err(low)
}

/// Takes the place of `BTreeSet`. It can be read as a slice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SortedSet<T>(Vec<T>);

impl<T: Ord> SortedSet<T> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn contains<Q: Ord + ?Sized>(&self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        search(self.0.len(), &|place| self.0[place].borrow().cmp(item)).is_ok()
    }

    /// Returns whether it is new.
    pub(crate) fn insert(&mut self, item: T) -> bool {
        let Err(place) = search(self.0.len(), &|place| self.0[place].cmp(&item)) else {
            return false;
        };
        self.0.insert(place, item);
        true
    }

    pub(crate) fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.insert(item);
        }
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().all(|item| other.contains(item))
    }
}

impl<T> Default for SortedSet<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for SortedSet<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Ord> FromIterator<T> for SortedSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut set = Self::new();
        set.extend(items);
        set
    }
}

impl<T> IntoIterator for SortedSet<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a SortedSet<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Takes the place of `BTreeMap`. It can be read as a slice of pairs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SortedMap<K, V>(Vec<(K, V)>);

impl<K: Ord, V> SortedMap<K, V> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    fn place_of<Q: Ord + ?Sized>(&self, key: &Q) -> Result<usize, usize>
    where
        K: Borrow<Q>,
    {
        search(self.0.len(), &|place| self.0[place].0.borrow().cmp(key))
    }

    pub(crate) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(&self.0[self.place_of(key).ok()?].1)
    }

    pub(crate) fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.place_of(key).is_ok()
    }

    pub(crate) fn extend(&mut self, pairs: impl IntoIterator<Item = (K, V)>) {
        for (key, value) in pairs {
            self.insert(key, value);
        }
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        match self.place_of(&key) {
            Ok(place) => self.0[place].1 = value,
            Err(place) => self.0.insert(place, (key, value)),
        }
    }

    /// The value under this key, which is `value` if there was none.
    pub(crate) fn get_or_insert(&mut self, key: K, value: V) -> &mut V {
        let found = self.place_of(&key);
        if let Err(place) = found {
            self.0.insert(place, (key, value));
        }
        let (Ok(place) | Err(place)) = found;
        &mut self.0[place].1
    }

    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &K> {
        self.0.iter().map(|(key, _)| key)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().map(|(_, value)| value)
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = V> {
        self.0.into_iter().map(|(_, value)| value)
    }
}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K, V> Deref for SortedMap<K, V> {
    type Target = [(K, V)];

    fn deref(&self) -> &[(K, V)] {
        &self.0
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SortedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::new();
        map.extend(pairs);
        map
    }
}

impl<'a, K, V> IntoIterator for &'a SortedMap<K, V> {
    type Item = &'a (K, V);
    type IntoIter = std::slice::Iter<'a, (K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::{BTreeMap, BTreeSet};

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_agrees_with_the_standard_library(pairs in prop::collection::vec((0..20_u8, 0..9_u8), 0..40)) {
            let (mut ours, mut theirs) = (pairs.clone(), pairs.clone());
            sort_by(&mut ours, &|a: &(u8, u8), b| a.0.cmp(&b.0));
            theirs.sort_by_key(|pair| pair.0);
            prop_assert_eq!(ours, theirs);

            let set = SortedSet::from_iter(pairs.clone());
            prop_assert_eq!(set.to_vec(), Vec::from_iter(BTreeSet::from_iter(pairs.clone())));
            let (mut ours, mut theirs) = (SortedMap::from_iter(pairs.clone()), BTreeMap::from_iter(pairs));
            prop_assert_eq!(ours.get(&3), theirs.get(&3));
            prop_assert_eq!(ours.get_or_insert(7, 99), theirs.entry(7).or_insert(99));
            prop_assert_eq!(ours.to_vec(), Vec::from_iter(theirs));
        }
    }
}
