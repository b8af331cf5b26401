/* Where the blocks of one launch leave their shares of a result, and count themselves so that the last can
 * join them. It takes the shares in a fixed order, so no bit depends on which block that is. The counters are
 * zero before and after. A kernel finds its tally at the record's `scratch`. */
#pragma once

enum { TALLY_COUNTERS = 2048, TALLY_SHARE_BYTES = 4352 << 10 };

typedef struct tally {
    unsigned counters[TALLY_COUNTERS];
    char shares[TALLY_SHARE_BYTES];
} tally;
