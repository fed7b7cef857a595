// A plugin in C++. An exception that leaves a tool would end the process, and so cost that call.
#include <rein/plugin.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <vector>

REIN_PLUGIN("words", "1.0");

REIN_TOOL(common_words, "read", "List a file's most common words.",
          REIN_READ_PATH(path, "The file."),
          REIN_INT(count, "How many.", "default" : 10, "minimum" : 1))
{
    std::ifstream file(path);
    if (!file)
        return rein_fail(call, "cannot read %s", path);
    std::map<std::string, long> tally;
    for (std::string word; file >> word;)
        tally[word]++;

    std::vector<std::pair<std::string, long>> ranked(tally.begin(), tally.end());
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](auto &a, auto &b) { return a.second > b.second; });
    ranked.resize(std::min(ranked.size(), static_cast<size_t>(count)));
    for (const auto &[word, times] : ranked)
        rein_printf(call, "%ld %s\n", times, word.c_str());
    return 0;
}
