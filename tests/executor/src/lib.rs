//! Tests of the generator, the interpreter and the library together, on a small target.
#![cfg(test)]

mod builder;
mod cases;
mod driver;
mod editing;
mod generated;
mod hooks;
mod memory;
mod own_target;
mod pages;
mod portable;
mod queries;
mod registers;
mod room;
mod support;
mod time;
mod translation;
mod values;

mod small {
    include!(concat!(env!("OUT_DIR"), "/small.rs"));
}
