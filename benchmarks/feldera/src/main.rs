//! Keeps one TPC-H query with Feldera's engine: `feldera-peer QUERY CONSTANT`.
//!
//! Standard input is native 64-bit integers, in messages of a table's number, a count and that many values. Each row
//! ends with its weight. The table number -1 runs a transaction and prints its milliseconds. When the input ends, the
//! rows of the view are printed, each with its weight.

mod circuits;
mod input;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, BufRead, Read};
use std::time::Instant;

use dbsp::mimalloc::MiMalloc;
use dbsp::typed_batch::IndexedZSetReader;
use dbsp::Runtime;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

const WORKERS: usize = 2;
const RUN_TRANSACTION: i64 = -1;

fn read_integers(source: &mut impl Read, count: usize) -> io::Result<Vec<i64>> {
    let mut bytes = vec![0; count * 8];
    source.read_exact(&mut bytes)?;
    Ok(bytes.chunks_exact(8).map(|word| i64::from_ne_bytes(word.try_into().unwrap())).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, query, constant] = &arguments[..] else {
        return Err("usage: feldera-peer QUERY CONSTANT".into());
    };
    let build: circuits::Builder = match query.as_str() {
        "q3" => circuits::q3,
        "q5" => circuits::q5,
        "q18" => circuits::q18,
        _ => return Err(format!("no circuit for {query}").into()),
    };
    let constant: i64 = constant.parse()?;
    let (mut runtime, (mut inputs, output)) = Runtime::init_circuit(WORKERS, move |circuit| {
        let (inputs, view) = build(circuit, constant);
        Ok((inputs, view.accumulate_output()))
    })?;

    let mut view = BTreeMap::<Vec<i64>, i64>::new();
    let mut source = io::stdin().lock();
    while !source.fill_buf()?.is_empty() {
        let header = read_integers(&mut source, 2)?;
        if header[0] != RUN_TRANSACTION {
            inputs[header[0] as usize].parse(&read_integers(&mut source, header[1] as usize)?);
            continue;
        }
        let start = Instant::now();
        inputs.iter_mut().for_each(|input| input.submit());
        runtime.transaction()?;
        for (row, (), weight) in output.concat().consolidate().iter() {
            *view.entry(row).or_default() += weight;
        }
        view.retain(|_, weight| *weight != 0);
        println!("{}", start.elapsed().as_secs_f64() * 1000.0);
    }
    for (row, weight) in view {
        println!("{} {weight}", row.iter().map(i64::to_string).collect::<Vec<_>>().join(" "));
    }
    Ok(())
}
