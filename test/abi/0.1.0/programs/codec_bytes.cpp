// Shows that the samples have the bytes of the release whose headers this is built against.
#include <cstdio>

#include "codec_samples.hpp"

int main() { std::printf("%send of the differences\n", muster::test::codec_samples::differences().c_str()); }
