// Paimon's own writer, for what pypaimon cannot do: compaction and deletion vectors. paimon.py drives it.
// A line is a table's folder and then one command, with tabs between the words. The table is (id, region, amount).
import java.io.*;
import java.util.*;
import org.apache.paimon.data.*;
import org.apache.paimon.deletionvectors.*;
import org.apache.paimon.deletionvectors.append.*;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.*;
import org.apache.paimon.manifest.*;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.types.RowKind;

public class PaimonWriter {
    static final String[] REGIONS = {"north", "south", "east", "west", null};

    public static void main(String[] arguments) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; System.out.println("done")) {
            var words = line.split("\t");
            var table = FileStoreTableFactory.create(LocalFileIO.create(), new org.apache.paimon.fs.Path(words[0]));
            var numbers = Arrays.stream(words).skip(2).mapToLong(Long::parseLong).toArray();
            var builder = table.newBatchWriteBuilder();
            try (var scratch = IOManager.create(arguments[0]);
                    var write = builder.newWrite();
                    var commit = builder.newCommit()) {
                write.withIOManager(scratch);
                switch (words[1]) {
                    case "upsert" -> put(write, RowKind.INSERT, numbers);
                    case "delete" -> put(write, RowKind.DELETE, numbers);
                    case "compact" -> compact(table, write, numbers[0] != 0);
                    default -> {}
                }
                commit.commit(words[1].equals("mask") ? mask(table, numbers) : write.prepareCommit());
            }
        }
    }

    // The numbers are the first id, the end, the step, and the salt of following.py.
    static void put(BatchTableWrite write, RowKind kind, long[] numbers) throws Exception {
        for (long id = numbers[0]; id < numbers[1]; id += numbers[2]) {
            var region = BinaryString.fromString(REGIONS[(int) (id % 5)]);
            write.write(GenericRow.ofKind(kind, id, region, (id * 37 + numbers[3]) % 1000));
        }
    }

    static void compact(FileStoreTable table, BatchTableWrite write, boolean fully) throws Exception {
        for (var bucket : table.newSnapshotReader().bucketEntries()) {
            write.compact(bucket.partition(), bucket.bucket(), fully);
        }
    }

    // Deletion vectors for an append table with no partitions. The numbers are the first position in each file, a
    // step, and the fewest rows of a file that is to get one.
    static List<CommitMessage> mask(FileStoreTable table, long[] numbers) {
        var vectors = BaseAppendDeleteFileMaintainer.forUnawareAppend(
                table.store().newIndexFileHandler(), table.latestSnapshot().get(), BinaryRow.EMPTY_ROW);
        for (var entry : table.store().newScan().plan().files()) {
            if (entry.file().rowCount() < numbers[2]) continue;
            DeletionVector vector = table.coreOptions().deletionVectorBitmap64()
                    ? new Bitmap64DeletionVector()
                    : new BitmapDeletionVector();
            for (long row = numbers[0]; row < entry.file().rowCount(); row += numbers[1]) vector.delete(row);
            vectors.notifyNewDeletionVector(entry.file().fileName(), vector);
        }
        var added = new ArrayList<IndexFileMeta>();
        var removed = new ArrayList<IndexFileMeta>();
        for (var entry : vectors.persist()) (entry.kind() == FileKind.ADD ? added : removed).add(entry.indexFile());
        var increment = new DataIncrement(List.of(), List.of(), List.of(), added, removed);
        return List.of(new CommitMessageImpl(BinaryRow.EMPTY_ROW, 0, null, increment, CompactIncrement.emptyIncrement()));
    }
}
