/* SPDX-License-Identifier: GPL-2.0 */
/* Linux 7.3 has a header of this name, which declares evsel__is_tool(). */
#include "evsel.h"
