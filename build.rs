//! Generates the API's message types, and the descriptors that their JSON mapping is read from.

use std::path::Path;

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/wire/datastore.proto");
    let descriptors = protox::Compiler::new(["src/wire"])?
        .include_imports(true)
        .open_file("datastore.proto")?
        .file_descriptor_set();
    let out = std::env::var("OUT_DIR")?;
    std::fs::write(Path::new(&out).join("descriptors.bin"), descriptors.encode_to_vec())?;
    Ok(prost_build::Config::new().btree_map(["."]).enable_type_names().compile_fds(descriptors)?)
}
