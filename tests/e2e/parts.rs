//! The mode `Split` optimises a file's kernels in parts.
