//! TPC-H queries as circuits. Tables and columns come in the order of `CIRCUITS` in ../../suites/feldera.py. Dates are
//! days since 1970, decimals are hundredths, and strings are codes, such as the constant that a query compares with.

use dbsp::utils::{Tup2, Tup3, Tup4, Tup6};
use dbsp::{OrdZSet, RootCircuit, Stream};

use crate::input::{table, Inputs};

type View = Stream<RootCircuit, OrdZSet<Vec<i64>>>;
pub type Builder = fn(&RootCircuit, i64) -> (Inputs, View);

const MARCH_15_1995: i32 = 9204;
const YEAR_1994: std::ops::Range<i32> = 8766..9131;

fn revenue(price: i64, discount: i64) -> i64 {
    price * (100 - discount)
}

pub fn q3(circuit: &RootCircuit, wanted_segment: i64) -> (Inputs, View) {
    let mut inputs = Inputs::new();
    let customers = table(circuit, &mut inputs, |[customer, segment]: [i64; 2]| (customer as i32, segment))
        .flat_map_index(move |(&customer, &segment)| (segment == wanted_segment).then_some((customer, ())));
    let orders = table(circuit, &mut inputs, |[customer, order, date, priority]: [i64; 4]| {
        (customer as i32, Tup3(order, date as i32, priority as i32))
    })
    .filter(|(_, order)| order.1 < MARCH_15_1995);
    let lines = table(circuit, &mut inputs, |[order, price, discount, shipped]: [i64; 4]| {
        (order, Tup3(price, discount as i32, shipped as i32))
    })
    .flat_map_index(|(&order, &Tup3(price, discount, shipped))| {
        (shipped > MARCH_15_1995).then_some((order, revenue(price, discount as i64)))
    });

    let view = orders
        .join_index(&customers, |_, &Tup3(order, date, priority), _| Some((order, Tup2(date, priority))))
        .join_index(&lines, |&order, &Tup2(date, priority), &revenue| Some((Tup3(order, date, priority), revenue)))
        .aggregate_linear(|revenue: &i64| *revenue)
        .map_index(|(&Tup3(order, date, priority), &revenue)| ((), Tup4(-revenue, date, order, priority)))
        .topk_asc(10)
        .map(|(_, &Tup4(negated, date, order, priority))| vec![order, -negated, date as i64, priority as i64]);
    (inputs, view)
}

pub fn q5(circuit: &RootCircuit, wanted_region: i64) -> (Inputs, View) {
    let mut inputs = Inputs::new();
    let regions = table(circuit, &mut inputs, |[region, name]: [i64; 2]| (region as i32, name))
        .filter(move |(_, &name)| name == wanted_region);
    let nations =
        table(circuit, &mut inputs, |[region, nation, name]: [i64; 3]| (region as i32, Tup2(nation as i32, name)))
            .join_index(&regions, |_, &Tup2(nation, name), _| Some((nation, name)));
    let suppliers =
        table(circuit, &mut inputs, |[supplier, nation]: [i64; 2]| (Tup2(supplier as i32, nation as i32), ()));
    let customers = table(circuit, &mut inputs, |[nation, customer]: [i64; 2]| (nation as i32, customer as i32))
        .join_index(&nations, |&nation, &customer, _| Some((customer, nation)));
    let orders =
        table(circuit, &mut inputs, |[customer, order, date]: [i64; 3]| (customer as i32, Tup2(order, date as i32)))
            .flat_map_index(|(&customer, &Tup2(order, date))| YEAR_1994.contains(&date).then_some((customer, order)));
    let lines = table(circuit, &mut inputs, |[order, supplier, price, discount]: [i64; 4]| {
        (order, Tup3(supplier as i32, price, discount as i32))
    });

    let view = orders
        .join_index(&customers, |_, &order, &nation| Some((order, nation)))
        .join_index(&lines, |_, &nation, &Tup3(supplier, price, discount)| {
            Some((Tup2(supplier, nation), revenue(price, discount as i64)))
        })
        .join_index(&suppliers, |&Tup2(_, nation), &revenue, _| Some((nation, revenue)))
        .aggregate_linear(|revenue: &i64| *revenue)
        .join(&nations, |_, &revenue, &name| vec![name, revenue]);
    (inputs, view)
}

/// The query sums each order's quantities twice. The circuit does so once, and so keeps no line items.
pub fn q18(circuit: &RootCircuit, quantity_threshold: i64) -> (Inputs, View) {
    let mut inputs = Inputs::new();
    let customers = table(circuit, &mut inputs, |[customer, name]: [i64; 2]| (customer as i32, name));
    let orders = table(circuit, &mut inputs, |[order, customer, date, price]: [i64; 4]| {
        (order, Tup3(customer as i32, date as i32, price))
    });
    let large_orders = table(circuit, &mut inputs, |[order, quantity]: [i64; 2]| (order, quantity))
        .aggregate_linear(|quantity: &i64| *quantity)
        .filter(move |(_, &quantity)| quantity > quantity_threshold);

    let view = large_orders
        .join_index(&orders, |&order, &quantity, &Tup3(customer, date, price)| {
            Some((customer, Tup4(order, date, price, quantity)))
        })
        .join_index(&customers, |&customer, &Tup4(order, date, price, quantity), &name| {
            Some(((), Tup6(-price, date, customer, order, name, quantity)))
        })
        .topk_asc(100)
        .map(|(_, &Tup6(negated, date, customer, order, name, quantity))| {
            vec![name, customer as i64, order, date as i64, -negated, quantity]
        });
    (inputs, view)
}
