//! A cache of the last few things made, for what tends to be asked for again at once.

use alloc::vec::Vec;

const SIZE: usize = 8;

/// Keys and values, the newest first.
pub(super) struct Recent<K, V>(Vec<(K, V)>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Recent(Vec::new())
    }
}

impl<K: PartialEq, V: Copy> Recent<K, V> {
    pub fn get(&self, key: K) -> Option<V> {
        self.0.iter().find(|(own, _)| *own == key).map(|&(_, value)| value)
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.0.truncate(SIZE - 1);
        self.0.insert(0, (key, value));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
