// Every block is made inside the standard library. The tests find the lines by their comments.
use std::collections::HashMap;
use std::hint::black_box;
use std::mem::forget;

fn main() {
    let mut bytes: Vec<u8> = Vec::new();
    bytes.resize(black_box(100000), 1); // vector
    let mut index = HashMap::new();
    for i in 0..black_box(1000u64) {
        index.insert(i, i); // map
    }
    let text = black_box("word").to_string(); // text
    forget(black_box((bytes, index, text)));
}
