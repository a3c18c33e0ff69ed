import { accuracyView } from "./accuracy.js";
import { documentsView } from "./documents.js";
import { driftView } from "./drift.js";
import { retrainingView } from "./retraining.js";
import { reviewView } from "./review.js";
import { trendsView } from "./trends.js";
import { uploadView } from "./upload.js";
import { versionsView } from "./versions.js";

/**
 * By their names in the address. `make` gives the content for a session, which has a version unless
 * the view `needs` less. `hasTab` is for those that are not always among the tabs.
 */
export const ADMIN_VIEWS = new Map(
  Object.entries({
    documents: { title: "Documents", make: documentsView },
    trends: { title: "Trends", make: trendsView },
    review: { title: "Review", make: reviewView },
    accuracy: { title: "Accuracy", make: accuracyView, hasTab: ({ shown }) => shown?.labels },
    versions: { title: "Versions", make: versionsView },
    retraining: { title: "Retraining", make: retrainingView, needs: "tree" },
    drift: { title: "Drift", make: driftView },
    upload: { title: "Add a file", make: uploadView, needs: "nothing", hasTab: () => false },
  }),
);
