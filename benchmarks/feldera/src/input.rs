//! A table's changes on their way into a circuit. Parsing is a step of its own so that it can go untimed.

use dbsp::utils::Tup2;
use dbsp::{DBData, IndexedZSetHandle, OrdIndexedZSet, RootCircuit, Stream, ZWeight};

pub trait Input: Send {
    fn parse(&mut self, values: &[i64]);
    fn submit(&mut self);
}

pub type Inputs = Vec<Box<dyn Input>>;

struct Table<K: DBData, V: DBData, const COLUMNS: usize> {
    handle: IndexedZSetHandle<K, V>,
    split: fn([i64; COLUMNS]) -> (K, V),
    pending: Vec<Tup2<K, Tup2<V, ZWeight>>>,
}

impl<K: DBData, V: DBData, const COLUMNS: usize> Input for Table<K, V, COLUMNS> {
    fn parse(&mut self, values: &[i64]) {
        for row in values.chunks_exact(COLUMNS + 1) {
            let (key, value) = (self.split)(row[..COLUMNS].try_into().unwrap());
            self.pending.push(Tup2(key, Tup2(value, row[COLUMNS])));
        }
    }

    fn submit(&mut self) {
        self.handle.append(&mut std::mem::take(&mut self.pending));
    }
}

/// Adds the next table. It arrives indexed by the key of its first join, which saves the circuit a sort.
pub fn table<K: DBData, V: DBData, const COLUMNS: usize>(
    circuit: &RootCircuit,
    inputs: &mut Inputs,
    split: fn([i64; COLUMNS]) -> (K, V),
) -> Stream<RootCircuit, OrdIndexedZSet<K, V>> {
    let (stream, handle) = circuit.add_input_indexed_zset::<K, V>();
    inputs.push(Box::new(Table { handle, split, pending: Vec::new() }));
    stream
}
